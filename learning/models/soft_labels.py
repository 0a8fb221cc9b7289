"""Turns strengths into the weighted soft labels that both paths of the model are fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from learning.models.targets import THRESHOLD, Targets

SHARPNESS = 12.0
# With this many examples on an attribute's rarer side, it gets half of full balancing.
HALF_BALANCED_AT = 60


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
    return SoftLabels(
        chances=expit(SHARPNESS * (strengths - THRESHOLD)).astype(np.float32),
        weights=(targets.weights * _balance(targets)).astype(np.float32),
    )


def _balance(targets: Targets) -> NDArray[np.floating]:
    """(N, A) factors that even out the ones and the zeros while either are few.

    Without them a handful of positives is regularised away, and the attribute is never predicted.
    They fade as examples come in, because they also bias the probabilities.
    """
    ones = (targets.weights * targets.labels).sum(axis=0)
    zeros = (targets.weights * ~targets.labels).sum(axis=0)
    # One imagined image on each side keeps the shares away from 0.
    own_share = (np.where(targets.labels, ones, zeros) + 1) / (ones + zeros + 2)
    degree = HALF_BALANCED_AT / (HALF_BALANCED_AT + np.minimum(ones, zeros))
    return np.asarray((0.5 / own_share) ** degree)
