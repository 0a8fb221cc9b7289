"""Uniformly random picks: the baseline that every other selector has to beat."""

import numpy as np

from learning.selectors.contract import Indices, Pool


class Random:
    """Picks candidates uniformly, whatever the model says."""

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        """See `Selector.select`."""
        return rng.permutation(pool.candidates)[:count]
