"""The factors by which `addl` weighs an image, as pure functions. Higher is more worth rating."""

import numpy as np
from numpy.typing import NDArray

from learning.models.dpl import append_constant, fit_pair
from learning.models.targets import THRESHOLD
from learning.selectors.contract import Pool

SCARCITY_POWER = 0.8
DPL_IMAGES = 2000
DPL_WIDTH = 64  # of the embedding's leading dimensions
_TINY = 1e-12


def doubt(probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
    """The (N, A) uncertainty of each prediction: 1 at a probability of 0.5, and 0 at 0 or 1."""
    return np.asarray((1 - 2 * np.abs(probabilities.astype(np.float64) - THRESHOLD)) ** 2)


def scarcity(probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
    """(A,) weights that favour rare attributes, from (N, A) probabilities.

    One mistake costs a rare attribute's F1 more than a common one's.
    """
    expected = probabilities.sum(axis=0, dtype=np.float64)
    return np.asarray(((len(probabilities) + 2) / (expected + 1)) ** SCARCITY_POWER)


def dpl_dissent(pool: Pool, rng: np.random.Generator) -> NDArray[np.bool_]:
    """(candidates, A), true where DPL, as a second opinion, gives another label than the model.

    Each attribute has a dictionary pair for its ones and a pair for its zeros. DPL may give as
    many ones as the model does, to the images that the first pair rebuilds best.
    """
    rows = rng.permutation(len(pool.rated))[:DPL_IMAGES]
    targets, vectors = pool.targets.take(rows), append_constant(pool.vectors[:, :DPL_WIDTH])
    rated, candidates = vectors[pool.rated[rows]], vectors[pool.candidates]
    labels = pool.probabilities[pool.candidates] >= THRESHOLD
    dissent = np.zeros_like(labels)
    for column, known in enumerate(targets.known.T):
        ones, zeros = (rated[known & (targets.labels[:, column] == side)] for side in (1, 0))
        if len(ones) and len(zeros):
            as_one = fit_pair(ones, zeros, rng).residuals(candidates)
            as_zero = fit_pair(zeros, ones, rng).residuals(candidates)
            best_first = np.argsort((as_one + _TINY) / (as_zero + _TINY), kind="stable")
            dissent[best_first[: labels[:, column].sum()], column] = True
            dissent[:, column] ^= labels[:, column]
    return dissent
