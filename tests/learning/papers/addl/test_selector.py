import numpy as np
import pytest

from learning.papers.addl.selector import RIDGE, AddlPaper, informativeness, mutual_information


def test_images_that_no_dictionary_explains_come_first(make_pool, make_clusters, rng):
    rated, rated_cluster = make_clusters((10, 10))
    candidates, cluster = make_clusters((20, 20, 20))
    pool = make_pool(np.concatenate([rated, candidates]), np.zeros((80, 1)), rated_cluster)
    assert set(cluster[AddlPaper().select(pool, 10, rng) - 20]) == {2}


def test_with_nothing_rated_an_outlier_comes_last(make_pool, make_clusters, rng):
    vectors, _ = make_clusters((1, 30))
    assert AddlPaper().select(make_pool(vectors, np.zeros((31, 1)), []), 31, rng)[-1] == 0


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
