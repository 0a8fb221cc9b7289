"""The first round, which has only the attributes' names to go by."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from learning.selectors.contract import Indices
from learning.selectors.coverage import cover


def first_round(
    vectors: NDArray[np.floating], prior: NDArray[np.floating], count: int, rng: np.random.Generator
) -> Indices:
    """A varied `count` of the (N, D) images, in which every attribute is likely to show.

    Each attribute hands out the same weight, by its column of the (N, A) name `prior`. A rare one
    hands it to few images, which are then sure to be covered.
    """
    weights = softmax(prior.astype(np.float64), axis=0).sum(axis=1)
    return cover(vectors, weights, vectors[:0], count, rng)
