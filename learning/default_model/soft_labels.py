"""Turns strengths into the weighted soft labels that both paths of the model are fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from learning.models.targets import THRESHOLD, Targets

SHARPNESS = 12.0
# With this many examples on an attribute's rarer side, it gets half of full balancing.
HALF_BALANCED_AT = 60
RARITY_POWER = 0.6
WHOLE_IMAGE_EXTRA = 2.0  # see `image_weights`


class SoftLabels(NamedTuple):
    """Soft labels with their weights. Both arrays are (N, A), and finite even where unknown.

    Attributes:
        chances: How likely it is that the label is 1.
        weights: How much each cell counts in the loss. 0 masks it.
    """

    chances: NDArray[np.float32]
    weights: NDArray[np.float32]


def soft_chances(targets: Targets) -> NDArray[np.float32]:
    """(N, A): how likely each label is to be 1, which is in doubt only near one half.

    A strength is not a probability: at 0.8 another five raters would almost surely agree on the
    label, while at 0.55 they well might not.
    """
    strengths = np.where(targets.known, targets.strengths, THRESHOLD)
    return expit(SHARPNESS * (strengths - THRESHOLD)).astype(np.float32)


def balanced_soft_labels(targets: Targets) -> SoftLabels:
    """Soft labels for a loss that takes each cell alone, favouring each attribute's rarer side."""
    return SoftLabels(
        soft_chances(targets), (targets.weights * _balance(targets)).astype(np.float32)
    )


def image_weights(targets: Targets) -> NDArray[np.floating]:
    """(N,) weights for a loss that takes an image's labels together: the mean of its known ones.

    Where most images were picked for one doubtful pair, the wholly rated ones weigh up to three
    times as much: only they show what the pool is like.
    """
    means = targets.weights.sum(axis=1) / np.maximum(targets.known.sum(axis=1), 1)
    return np.asarray(
        means * (1 + WHOLE_IMAGE_EXTRA * targets.picked_share * targets.known.all(axis=1))
    )


def rarity_weights(targets: Targets) -> NDArray[np.floating]:
    """(N,) weights, 1 on average, that favour the images with rare labels."""
    positives = targets.positives
    scarcity = (targets.known.sum(axis=0) + 2) / (positives.sum(axis=0) + 1)
    count = positives.sum(axis=1)
    ordinary = 1 / (1 / scarcity).mean()
    factors = np.where(count, positives @ scarcity / np.maximum(count, 1), ordinary) ** RARITY_POWER
    return np.asarray(factors * len(factors) / factors.sum()) if len(factors) else factors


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
