import numpy as np
import pytest

from learning.default_model.soft_labels import balanced_soft_labels
from learning.models.targets import Targets


def soften_column(strengths, weights=1.0):
    strengths = np.float32(strengths)[:, None]
    labels = balanced_soft_labels(
        Targets(strengths, np.ones_like(strengths) * np.float32([weights]).T)
    )
    return labels.chances[:, 0], labels.weights[:, 0]


def test_clear_strengths_are_nearly_certain_and_middling_ones_are_not():
    chances, _ = soften_column([0.1, 0.48, 0.52, 0.9])
    assert chances[0] < 0.02
    assert 0.3 < chances[1] < 0.5 < chances[2] < 0.7
    assert chances[3] > 0.98


def test_the_rarer_side_weighs_more_above_all_while_it_has_few_examples():
    _, few = soften_column([1] + [0] * 9)
    _, many = soften_column(([1] + [0] * 9) * 200)
    assert few[0] / few[1] > 2 * many[0] / many[1] > 2


def test_partly_rated_cells_weigh_less_and_unknown_ones_nothing():
    chances, weights = soften_column([1, 1, np.nan], [1, 0.4, 0])
    assert weights / weights[0] == pytest.approx([1, 0.4, 0])
    assert np.isfinite(chances).all()
