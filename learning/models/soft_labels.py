"""Turns strengths into the weighted soft labels that both paths of the model are fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from learning.models.targets import THRESHOLD, Targets

SHARPNESS = 12.0
BALANCE = 0.5


class SoftLabels(NamedTuple):
    """Both arrays are (N, A), and finite even where nothing is known.

    Attributes:
        chances: How likely it is that the label is 1.
        weights: How much each cell counts in the loss. 0 masks it.
    """

    chances: NDArray[np.float32]
    weights: NDArray[np.float32]


def soften(targets: Targets) -> SoftLabels:
    """Soft labels that doubt a strength near one half, and favour each attribute's rarer side.

    A strength is not a probability: at 0.8 another five raters would almost surely agree on the
    label, while at 0.55 they well might not.
    """
    strengths = np.where(targets.known, targets.strengths, THRESHOLD)
    chances = expit(SHARPNESS * (strengths - THRESHOLD))

    # One imagined image on each side keeps the share away from 0 and 1.
    share = ((targets.weights * targets.positives).sum(0) + 1) / (targets.weights.sum(0) + 2)
    for_one = chances * (0.5 / share) ** BALANCE
    for_zero = (1 - chances) * (0.5 / (1 - share)) ** BALANCE
    return SoftLabels(
        chances=(for_one / (for_one + for_zero)).astype(np.float32),
        weights=(targets.weights * (for_one + for_zero)).astype(np.float32),
    )
