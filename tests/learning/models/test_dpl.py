import numpy as np
import pytest

from learning.models import dpl as module
from learning.models.dpl import Dpl, fit_pair


@pytest.mark.parametrize("sizes", [(60, 40, 20), (1, 1, 2)])
def test_the_objective_falls_in_every_iteration(make_clusters, rng, sizes):
    vectors, cluster = make_clusters(sizes, spread=0.2)
    objective = Dpl.fit(vectors, np.eye(3, dtype=bool)[cluster], rng).objective
    assert len(objective) == module.ITERATIONS
    assert np.all(np.diff(objective) <= 1e-9)
    assert objective[-1] < 0.9 * objective[0]


def test_the_objective_is_the_formula_with_the_best_codes_or_nearly(make_clusters, rng):
    vectors, cluster = make_clusters((60, 40), spread=0.2)
    x, others = vectors[cluster == 0].T, vectors[cluster == 1].T
    pair = fit_pair(x.T, others.T, rng)
    d, p, tau = pair.synthesis, pair.analysis, module.TAU
    a = np.linalg.solve(d.T @ d + tau * np.eye(module.ATOMS), tau * p @ x + d.T @ x)
    terms = [(1, x - d @ a), (tau, p @ x - a), (module.LAMBDA, p @ others), (module.GAMMA, p)]
    best = sum(factor * np.sum(term**2) for factor, term in terms)
    assert best <= pair.objective[-1] <= 1.02 * best


@pytest.mark.parametrize("scale", [0.1, 1, 100])
def test_no_atom_is_longer_than_one(rng, scale):
    pair = fit_pair(*scale * rng.standard_normal((2, 50, 40)), rng)
    assert np.linalg.norm(pair.synthesis, axis=0).max() <= 1 + 1e-12


def test_residuals_are_the_squared_errors_of_rebuilding(rng):
    inside, outside, fresh = rng.standard_normal((3, 50, 40))
    pair = fit_pair(inside, outside, rng)
    expected = [np.sum((x - pair.synthesis @ pair.analysis @ x) ** 2) for x in fresh]
    np.testing.assert_allclose(pair.residuals(fresh), expected)


def test_the_smallest_residual_names_the_class_of_a_new_sample(make_clusters, rng):
    vectors, cluster = make_clusters((30, 30, 30), spread=0.1)
    dpl = Dpl.fit(vectors[::2], np.eye(3, dtype=bool)[cluster[::2]], rng)
    assert dpl.residuals(vectors[1::2]).argmin(axis=1).tolist() == cluster[1::2].tolist()


def test_empty_classes_get_no_pair_and_unknown_cells_have_no_effect(make_clusters):
    vectors, cluster = make_clusters((10, 10, 10))
    members = np.eye(4, dtype=bool)[cluster]
    known = np.tile((cluster < 2)[:, None], 4)
    masked = Dpl.fit(vectors, members, np.random.default_rng(1), known)
    without = Dpl.fit(vectors[:20], members[:20], np.random.default_rng(1))
    assert masked.classes == [0, 1]
    np.testing.assert_allclose(masked.residuals(vectors), without.residuals(vectors))
