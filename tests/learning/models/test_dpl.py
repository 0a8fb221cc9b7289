import numpy as np
import pytest

from learning.models import dpl as module
from learning.models.dpl import Dpl, fit_pair


def objective(pair, x, others):
    """The formula, with the best codes. Samples are columns."""
    d, p, tau = pair.synthesis, pair.analysis, module.TAU
    a = np.linalg.solve(d.T @ d + tau * np.eye(module.ATOMS), tau * p @ x + d.T @ x)
    terms = [(1, x - d @ a), (tau, p @ x - a), (module.LAMBDA, p @ others), (module.GAMMA, p)]
    return sum(factor * np.sum(term**2) for factor, term in terms)


@pytest.mark.parametrize("sizes", [(60, 40), (1, 3)])
def test_the_objective_falls_in_every_iteration(make_clusters, monkeypatch, sizes):
    vectors, cluster = make_clusters(sizes, spread=0.2)
    inside, outside, values = np.float64(vectors[cluster == 0]), vectors[cluster == 1], []
    for iterations in range(module.ITERATIONS + 1):
        monkeypatch.setattr(module, "ITERATIONS", iterations)
        pair = fit_pair(inside, outside, np.random.default_rng(0))
        values.append(objective(pair, inside.T, outside.T))
    assert np.all(np.diff(values) <= 1e-9)
    assert values[-1] < 0.9 * values[1]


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
    members = np.eye(3, dtype=bool)[cluster[::2]]
    dpl = Dpl.fit(vectors[::2], members, np.ones_like(members), rng)
    assert dpl.residuals(vectors[1::2]).argmin(axis=1).tolist() == cluster[1::2].tolist()


def test_empty_classes_get_no_pair_and_unknown_cells_have_no_effect(make_clusters):
    vectors, cluster = make_clusters((10, 10, 10))
    members = np.eye(4, dtype=bool)[cluster]
    known = np.tile((cluster < 2)[:, None], 4)
    masked = Dpl.fit(vectors, members, known, np.random.default_rng(1))
    without = Dpl.fit(vectors[:20], members[:20], known[:20], np.random.default_rng(1))
    assert len(masked.pairs) == 2
    np.testing.assert_allclose(masked.residuals(vectors), without.residuals(vectors))
