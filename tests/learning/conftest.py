import numpy as np
import pytest

from learning.features.arrays import Features
from learning.models.targets import Targets
from learning.selectors.contract import Pool


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def make_features(rng):
    """Small random features, in float16 as the cache holds them."""

    def make(count, *, channels=8, side=3, pooled=16, attended=4, dtype=np.float16):
        shapes = [(count, channels, side, side), (count, pooled), (count, attended), (count, 6)]
        return Features(*(rng.standard_normal(shape).astype(dtype) for shape in shapes))

    return make


@pytest.fixture
def make_clusters(rng):
    """Unit vectors in tight clusters of the given sizes, with the cluster of each."""

    def make(sizes, *, width=40, spread=0.03):
        cluster = np.repeat(np.arange(len(sizes)), sizes)
        vectors = np.eye(width)[cluster] + rng.normal(0, spread, (len(cluster), width))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors.astype(np.float32), cluster

    return make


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
