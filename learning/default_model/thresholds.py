"""Where to cut calibrated chances into labels.

Cut at one half, a rare attribute that is hard to see is never predicted at all. The cut that gives
the best F1 is half of that F1 (Lipton, Elkan and Naryanaswamy), so it is just under one half for
an attribute that the model knows well, and lower for one that it does not.
"""

import numpy as np

from learning.models.contract import Floats
from learning.models.targets import THRESHOLD

LOWEST_CUT = 0.15  # of an attribute that never shows, the best F1 comes from guessing it always
LIFT_FROM = 0.8  # of the cut
LIFT_UP_TO = 0.55


def best_cuts(chances: Floats) -> Floats:
    """(A,), from the (N, A) chances of a sample of images. It needs no labels."""
    ranked = -np.sort(-chances, axis=0)
    guesses = np.arange(1, len(ranked) + 1)[:, None]
    expected_f1 = 2 * ranked.cumsum(axis=0) / (guesses + ranked.sum(axis=0))
    return np.asarray(np.maximum(expected_f1.max(axis=0) / 2, LOWEST_CUT))


def lift(chances: Floats, cuts: Floats) -> Floats:
    """Raise the chances around each cut, in their order, so that the cut falls on one half.

    Everything that reads probabilities can then cut at 0.5. Outside that band nothing changes.
    """
    lifted = np.empty_like(chances)
    for column, cut in enumerate(cuts):
        start = LIFT_FROM * cut
        lifted[:, column] = np.interp(
            chances[:, column], [0, start, cut, LIFT_UP_TO, 1], [0, start, THRESHOLD, LIFT_UP_TO, 1]
        )
    return lifted
