"""Each attribute's decision threshold: the probability from which its label is given.

At one half, a rare attribute that is hard to see is never predicted at all. The threshold that
gives the best F1 is half of that F1 (Lipton, Elkan and Naryanaswamy), so it is just under one half
for an attribute that the model knows well, and lower for one that it does not.
"""

import numpy as np

from learning.models.contract import Floats
from learning.models.targets import THRESHOLD

LOWEST_THRESHOLD = (
    0.15  # of an attribute that never shows, the best F1 comes from guessing it always
)
LIFT_FROM = 0.8  # of the threshold
LIFT_UP_TO = 0.55


def best_f1_thresholds(chances: Floats) -> Floats:
    """The (A,) thresholds with the best expected F1, from a sample's (N, A) probabilities.

    It needs no labels.
    """
    ranked = -np.sort(-chances, axis=0)
    guesses = np.arange(1, len(ranked) + 1)[:, None]
    expected_f1 = 2 * ranked.cumsum(axis=0) / (guesses + ranked.sum(axis=0))
    return np.asarray(np.maximum(expected_f1.max(axis=0) / 2, LOWEST_THRESHOLD))


def move_thresholds_to_half(chances: Floats, thresholds: Floats) -> Floats:
    """Raise the probabilities near each threshold, in their order, so that it falls on 0.5.

    Everything that reads probabilities can then cut at 0.5. Outside that band nothing changes.
    """
    lifted = np.empty_like(chances)
    for column, threshold in enumerate(thresholds):
        start = LIFT_FROM * threshold
        lifted[:, column] = np.interp(
            chances[:, column],
            [0, start, threshold, LIFT_UP_TO, 1],
            [0, start, THRESHOLD, LIFT_UP_TO, 1],
        )
    return lifted
