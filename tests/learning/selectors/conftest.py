import numpy as np
import pytest

from learning.models.targets import Targets
from learning.selectors.contract import Pool


@pytest.fixture
def make_pool():
    """A read-only pool in which the first images are rated, and the others are candidates."""

    def make(vectors, probabilities, strengths, *, weights=1, open_images=()):
        strengths = np.float32(strengths).reshape(-1, probabilities.shape[1])
        rated = np.arange(len(strengths))
        covered = np.array([*rated, *open_images], dtype=int)
        candidates = np.setdiff1d(np.arange(len(vectors)), covered)
        for array in (vectors, probabilities, strengths, rated, covered, candidates):
            array.flags.writeable = False
        targets = Targets(strengths, np.ones_like(strengths) * np.float32(weights))
        return Pool(vectors, probabilities, candidates, covered, rated, targets)

    return make
