import numpy as np
import pytest

from learning.selectors.criteria import RIDGE, doubt, informativeness, mutual_information


@pytest.mark.parametrize(("count", "width"), [(40, 8), (8, 40), (1, 3)])
def test_mutual_information_equals_the_n_by_n_formula(rng, count, width):
    vectors = rng.standard_normal((count, width))
    kernel = vectors @ vectors.T + RIDGE * np.eye(count)
    expected = []
    for x in range(count):
        rest = np.arange(count) != x
        explained = kernel[x, rest] @ np.linalg.solve(kernel[rest][:, rest], kernel[rest, x])
        expected.append(0.5 * np.log(kernel[x, x] / (kernel[x, x] - explained)))
    np.testing.assert_allclose(mutual_information(vectors), expected, atol=1e-7)


def test_informativeness_is_the_smallest_residual_plus_the_entropy():
    entropy = -(0.25 * np.log(0.25) + 0.75 * np.log(0.75))
    residuals = np.array([[0.2, 0.6], [0.3, 0.3], [0, 1], [0, 0]])
    expected = [0.2 + entropy, 0.3 + np.log(2), 0, np.log(2)]
    assert informativeness(residuals) == pytest.approx(expected)


def test_doubt_is_greatest_at_one_half():
    assert doubt(np.array([[0.5, 1, 0.25, 0.75, 0]]))[0] == pytest.approx([1, 0, 0.25, 0.25, 0])
