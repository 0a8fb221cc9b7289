from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.methods.papers.comparisons import NearestToTheBoundary
from benchmarks.methods.papers.neighbours import MlKnn, NearestNeighbours
from benchmarks.methods.papers.tables import with_leads
from learning.features.arrays import Features
from learning.models.contract import Inputs
from learning.papers.semi_supervised.svm import as_targets


def as_inputs(rows):
    vectors = np.float32(rows)
    features = Features(vectors[:, :, None, None], vectors, vectors, vectors)
    return Inputs(features, vectors, np.zeros_like(vectors))


def test_ml_knn_gives_the_posterior_that_is_worked_out_by_hand(monkeypatch):
    monkeypatch.setattr(MlKnn, "k", 1)
    labels = np.array([[1], [1], [1], [0], [0]], bool)
    model = MlKnn(np.array([[0.0], [1], [8], [10], [11]]), as_targets(labels, np.ones((5, 1))))
    # Two of the three ones, and none of the two zeros, have a one as their nearest neighbour.
    one, zero = 4 / 7 * 3 / 5, 3 / 7 * 1 / 4
    chance = model.predict(as_inputs([[0.2]])).probabilities
    assert chance.item() == pytest.approx(one / (one + zero))


def test_thirty_neighbours_vote_and_the_nearer_break_a_tie():
    labels = np.eye(2, dtype=bool)[[0] * 15 + [1] * 25]
    model = NearestNeighbours(np.arange(40.0)[:, None], as_targets(labels, np.ones((40, 2))))
    given = model.predict(as_inputs([[0], [17]])).probabilities >= 0.5
    np.testing.assert_array_equal(given, np.eye(2))


def test_the_active_svm_asks_for_the_candidates_nearest_to_a_boundary():
    chances = np.array([[0.5, 0.5], [0.9, 0.1], [0.0, 0.45], [0.6, 0.6]])
    pool = SimpleNamespace(probabilities=chances, candidates=np.array([1, 2, 3]))
    assert NearestToTheBoundary().select(pool, 2, np.random.default_rng(0)).tolist() == [2, 3]


def test_a_small_or_unsteady_lead_is_called_a_tie():
    scores = {"a": [0.5, 0.6], "small": [0.504, 0.604], "lucky": [0.7, 0.59], "real": [0.52, 0.62]}
    points = pd.DataFrame(
        {"method": method, "set": "one", "seed": seed, "macro_f1": value}
        for method, values in scores.items()
        for seed, value in enumerate(values)
    )
    rows = with_leads(points, over="a").splitlines()[2:]
    assert ["a tie" in row for row in rows] == [False, True, True, False]
    assert rows[3] == "| real | 0.570 ± 0.071 | +0.020 ± 0.000 |"
