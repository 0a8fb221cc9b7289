import numpy as np
import pytest

from learning.default_model.thresholds import best_f1_thresholds, move_thresholds_to_half
from learning.metrics import score


def test_the_cut_gives_about_the_best_f1_there_is(rng):
    chances = np.column_stack([rng.beta(0.05, 0.1, 20_000), rng.beta(0.5, 3, 20_000)])
    labels = rng.random(chances.shape) < chances
    found = score(labels, move_thresholds_to_half(chances, best_f1_thresholds(chances))).f1
    tried = [score(labels, 1.0 * (chances >= cut)).f1 for cut in np.arange(0.05, 0.9, 0.05)]
    assert found == pytest.approx(np.max(tried, axis=0), abs=0.01)
    assert found[1] > score(labels, chances).f1[1] + 0.1


def test_an_attribute_that_never_shows_is_never_predicted(rng):
    chances = rng.random((500, 1)) / 20
    assert move_thresholds_to_half(chances, best_f1_thresholds(chances)).max() < 0.05


@pytest.mark.parametrize("cut", [0.15, 0.3, 0.5])
def test_lifting_keeps_the_order_and_changes_nothing_away_from_the_cut(cut):
    chances = np.linspace(0, 1, 1001).round(3)[:, None]
    lifted = move_thresholds_to_half(chances, np.array([cut]))
    assert np.all(np.diff(lifted[:, 0]) > 0)
    np.testing.assert_array_equal(lifted >= 0.5, chances >= cut)
    away = (chances <= 0.8 * cut) | (chances >= 0.55)
    np.testing.assert_allclose(lifted[away], chances[away])
