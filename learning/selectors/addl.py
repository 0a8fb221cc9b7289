"""The default selector: ADDL's two criteria, applied to the batch as a whole.

Informativeness says how much each image matters. Representativeness is how much of what matters
a pick covers that earlier picks do not, which keeps a batch from repeating itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.selectors.contract import Indices, Pool
from learning.selectors.coverage import coverage, greedy_cover, similarity
from learning.selectors.criteria import dpl_informativeness, uncertainty

# Where the model is sure of everything, or knows nothing, DPL and coverage still decide.
UNCERTAINTY_FLOOR = 1e-6


@dataclass(frozen=True)
class Addl:
    """Greedy coverage of the images that the model and DPL find informative.

    Attributes:
        dpl_share: From 0 to 1. DPL scales an image's weight by 1 − share for the one that it
            finds least informative, up to 1 + share for the most.
        sample_size: The most candidates that are compared with each other.
    """

    dpl_share: float = 0.25
    sample_size: int = 3000

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        """See `Selector.select`."""
        if len(pool.candidates) == 0:
            return pool.candidates.copy()
        order, weights = priority_sample(self._weights(pool, rng), self.sample_size, rng)
        sample, rest = np.split(pool.candidates[order], [self.sample_size])
        vectors = pool.vectors[sample].astype(np.float32)
        picks = greedy_cover(
            similarity(vectors, vectors),
            weights.astype(np.float32),
            coverage(vectors, by=pool.vectors[pool.covered]),
            count,
        )
        return np.concatenate([sample[picks], rest])[:count]

    def _weights(self, pool: Pool, rng: np.random.Generator) -> NDArray[np.float64]:
        # An attribute that nobody has rated is a toss-up everywhere, and would hide the others.
        taught = pool.targets.known.any(axis=0)
        doubt = uncertainty(pool.probabilities[pool.candidates][:, taught]) + UNCERTAINTY_FLOOR
        return doubt * (1 + self.dpl_share * (2 * _ranks(dpl_informativeness(pool, rng)) - 1))


def priority_sample(
    weights: NDArray[np.float64], size: int, rng: np.random.Generator
) -> tuple[Indices, NDArray[np.float64]]:
    """Shuffle with the heavy tending to come first, and reweigh the first `size` to stand for all.

    Returns the (N,) order and the new weights of its first `size` entries. Any sum over them
    estimates the same sum over all N without bias, and is exact when N ≤ `size`.
    """
    priorities = weights / (1 - rng.random(len(weights)))
    order = np.argsort(-priorities, kind="stable")
    threshold = priorities[order[size]] if len(order) > size else 0.0
    return order, np.maximum(weights[order[:size]], threshold)


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each value's place among them, between 0 and 1. Equal values share one."""
    ordered = np.sort(values)
    below, up_to = np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right")
    return (below + up_to) / (2 * len(values))
