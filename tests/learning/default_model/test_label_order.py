import numpy as np
import pytest

from learning.default_model.label_order import influence, label_order

# rainy, cloudy, snowy, sunny: rain always comes with cloud, sun comes alone, and it never snows.
LABELS = np.array([[1, 1, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]], bool)


def test_influence_is_the_ratio_of_the_co_occurrence_sums():
    # R(rainy, cloudy) = 1 and R(cloudy, rainy) = 1/4.
    assert influence(LABELS) == pytest.approx([1.25 / 2, 2 / 1.25, 0, 1])


def test_an_attribute_comes_before_those_that_imply_it_and_unseen_ones_come_last():
    assert label_order(LABELS) == [1, 3, 0, 2]


def test_ties_keep_the_order_of_the_columns():
    assert label_order(np.eye(20, dtype=bool)) == list(range(20))
