"""The default selector: ADDL's two criteria, applied to the batch as a whole.

Informativeness says how much each image matters. Representativeness is how much of what matters
a pick covers that earlier picks do not, which keeps a batch from repeating itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.models.embedding import unit
from learning.selectors.contract import Indices, Pool
from learning.selectors.coverage import cover
from learning.selectors.criteria import doubt, dpl_dissent, scarcity

# Where the model is sure of everything, or knows nothing, coverage still decides.
WEIGHT_FLOOR = 1e-9


@dataclass(frozen=True)
class Addl:
    """Greedy coverage of the images that the model doubts, the more so where DPL dissents.

    Attributes:
        dpl_share: From 0 to 1. A doubt counts 1 + share where DPL dissents, and else 1 − share.
    """

    dpl_share: float = 0.25

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        """See `Selector.select`."""
        # Two images stand for each other if they look alike, and the model says the same of them.
        points = unit(np.hstack([pool.vectors, np.sqrt(pool.probabilities)], dtype=np.float32))
        weights = self._weights(pool, rng)
        return pool.candidates[
            cover(points[pool.candidates], weights, points[pool.covered], count, rng)
        ]

    def _weights(self, pool: Pool, rng: np.random.Generator) -> NDArray[np.float64]:
        second_opinion = 1 + np.where(dpl_dissent(pool, rng), self.dpl_share, -self.dpl_share)
        doubts = doubt(pool.probabilities[pool.candidates]) * second_opinion
        return np.asarray(doubts @ scarcity(pool.probabilities) + WEIGHT_FLOOR)
