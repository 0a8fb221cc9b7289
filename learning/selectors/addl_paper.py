"""Active discriminative dictionary learning (ADDL), with the rule as its paper gives it."""

import numpy as np

from learning.selectors.contract import Indices, Pool
from learning.selectors.criteria import dpl_informativeness, mutual_information


class AddlPaper:
    """Takes the largest sums of informativeness and representativeness.

    Each image is scored alone, so near-duplicates can fill a batch, and the CNN-RNN has no say.
    """

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        """See `Selector.select`."""
        scores = dpl_informativeness(pool, rng) + mutual_information(pool.vectors[pool.candidates])
        return pool.candidates[np.argsort(-scores, kind="stable")[:count]]
