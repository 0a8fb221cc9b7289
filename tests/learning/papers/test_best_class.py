import numpy as np
import pytest

from learning.models.targets import Targets
from learning.papers.best_class import BestClassRule

SCORES = np.array([[-1, -2, -3], [2, 1, -1], [-1, 1, -1]], float)
UNKNOWN = np.nan


@pytest.mark.parametrize(
    ("rated", "labels"),
    [
        ([[1, 0, 0], [0, 1, 0]], [[1, 0, 0], [1, 0, 0], [0, 1, 0]]),
        ([[1, 0, 0], [0, 0, 0]], [[0, 0, 0], [1, 0, 0], [0, 1, 0]]),
        ([[1, 1, 0], [0, 1, 0]], [[1, 0, 0], [1, 1, 0], [0, 1, 0]]),
        ([[1, 1, 0], [0, 0, 0]], [[0, 0, 0], [1, 1, 0], [0, 1, 0]]),
        ([[1, 0, UNKNOWN], [UNKNOWN, 0, 1]], [[0, 0, 0], [1, 1, 0], [0, 1, 0]]),
    ],
    ids=["exactly one", "at most one", "at least one", "any number", "no image rated in full"],
)
def test_images_get_as_many_labels_as_the_rated_ones_have(rated, labels):
    strengths = np.float32(rated)
    rule = BestClassRule.fit(Targets(strengths, np.float32(np.isfinite(strengths))))
    np.testing.assert_array_equal(rule.margins(SCORES) >= 0, labels)


def test_with_one_label_each_the_best_merit_wins_whatever_the_scores(rng):
    scores, merits = rng.standard_normal((2, 50, 4))
    margins = BestClassRule(at_least_one=True, at_most_one=True).margins(scores, merits)
    np.testing.assert_array_equal(margins >= 0, np.eye(4)[merits.argmax(axis=1)])
