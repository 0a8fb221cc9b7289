"""Chooses the first round by the attributes' names, before there is a model."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from learning.selectors.contract import Indices
from learning.selectors.coverage import cover

# The rest of the round is random: a whole round of clear cases teaches the wrong base rates.
PER_ATTRIBUTE = 2
SHARPNESS = 2.0


def first_round(
    vectors: NDArray[np.floating], prior: NDArray[np.floating], size: int, rng: np.random.Generator
) -> Indices:
    """Pick a few of the (N, D) images to lead a round of `size`, so that every attribute shows.

    Each attribute hands out the same weight, by its column of the (N, A) name `prior`. A rare one
    hands it to few images, which are then sure to be covered.
    """
    weights = softmax(SHARPNESS * prior.astype(np.float64), axis=0).sum(axis=1)
    return cover(vectors, weights, vectors[:0], min(PER_ATTRIBUTE * prior.shape[1], size // 2), rng)
