import numpy as np
import pytest

from learning.features.arrays import Features
from learning.models.model import Model, TrainingData
from learning.papers.semi_supervised import pipelines
from learning.papers.semi_supervised.pipelines import (
    KMeansSvm,
    SelfTraining,
    labels_by_cluster_vote,
)
from learning.papers.semi_supervised.svm import Svm, as_targets


def two_sums(values):
    sums = np.float16(values)
    return Features(sums[:, :, None, None], sums, sums[:, :0], sums[:, :0])


@pytest.fixture
def data(rng):
    """A broad class and a tight one, with rated images at the broad one's far end alone."""
    broad = np.column_stack([np.linspace(0.1, 0.5, 60), rng.normal(0.3, 0.005, 60)])
    tight = rng.normal([0.72, 0.3], 0.005, (60, 2))
    labels = np.eye(2, dtype=bool).repeat(6, axis=0)
    rated, unrated = np.vstack([broad[:6], tight[:6]]), np.vstack([broad[6:], tight[6:]])
    return TrainingData(two_sums(rated), as_targets(labels, np.ones((12, 2))), two_sums(unrated))


@pytest.fixture
def fits(monkeypatch):
    """Each SVM that self-training fits, with the images, targets and truth that it was given."""
    calls, fit = [], SelfTraining.fit_points

    def recorded(images, targets, rng, truth=None):
        calls.append((fit(images, targets, rng, truth), images, targets, truth))
        return calls[-1][0]

    monkeypatch.setattr(SelfTraining, "fit_points", recorded)
    return calls


def test_clusters_move_the_boundary_towards_the_gap(data):
    between = two_sums([[0.46, 0.3]])
    assert Model.train(data, Svm).predict(between).probabilities.argmax() == 1
    assert Model.train(data, KMeansSvm).predict(between).probabilities.argmax() == 0


def test_a_pass_takes_the_images_above_070_with_the_labels_that_it_predicts(data, fits):
    Model.train(data, SelfTraining)
    (first, *_), (_, images, targets, _) = fits[:2]
    chances = first.chances(data.unrated.pooled.astype(float))
    sure = chances.max(axis=1) > 0.70
    assert 0 < sure.sum() < len(sure)
    np.testing.assert_array_equal(images[12:], data.unrated.pooled[sure])
    np.testing.assert_array_equal(targets.labels[12:], chances[sure] >= 0.5)


@pytest.mark.parametrize(
    ("limit", "value"), [("PASSES", 1), ("CONFIDENCE", 1)], ids=["the last pass", "a stall"]
)
def test_the_rest_is_forced_in_and_stays_inside_the_fit(data, fits, monkeypatch, limit, value):
    monkeypatch.setattr(pipelines, limit, value)
    weights = data.targets.weights.copy()

    Model.train(data, SelfTraining)

    (*_, first, _), (*_, last, truth) = fits
    assert [t.known.all(axis=1).sum() for t in (first, last, truth)] == [12, 120, 12]
    np.testing.assert_array_equal(data.targets.weights, weights)


def test_a_clusters_rated_images_name_it_and_outvote_one_of_their_own(make_clusters, rng):
    images, cluster = make_clusters((8, 8, 8))
    names = np.array([[1, 0], [1, 1], [0, 0]], bool)[cluster]
    said, known = names.copy(), np.tile(np.arange(24)[:, None] % 8 < 3, 2)
    said[0], known[16:, 1] = [1, 1], False

    named = labels_by_cluster_vote(images, as_targets(said, known), rng)

    np.testing.assert_array_equal(named.positives, names)
    np.testing.assert_array_equal(named.known, np.column_stack([cluster < 3, cluster < 2]))
