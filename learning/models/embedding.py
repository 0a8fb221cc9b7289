"""One short vector per image, for the linear path and for the selectors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from learning.features.arrays import Features

WIDTH = 128


@dataclass(frozen=True, eq=False)
class Embedding:
    """A PCA of the pooled features, scaled to unit length. It uses no labels.

    Attributes:
        mean: (V,), the mean description of the images that it was fitted on.
        axes: (V, D), orthonormal columns. D is 128, or fewer with fewer images than that.
    """

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]

    @classmethod
    def fit(cls, *samples: Features, seed: int = 0) -> "Embedding":
        """Fit on all the images of `samples` together."""
        descriptions = np.concatenate([_describe(sample) for sample in samples])
        mean = descriptions.mean(axis=0)
        width = min(WIDTH, *descriptions.shape)
        _, _, axes = randomized_svd(descriptions - mean, width, n_iter=4, random_state=seed)
        return cls(mean, np.ascontiguousarray(axes.T, dtype=np.float32))

    def apply(self, features: Features) -> NDArray[np.float32]:
        """(N, D) vectors of unit length."""
        vectors = (_describe(features) - self.mean) @ self.axes
        # An image exactly at the mean, as a project's only image is, has no direction of its own.
        vectors[~vectors.any(axis=1), 0] = 1
        return _unit(vectors)


def _describe(features: Features) -> NDArray[np.float32]:
    """(N, V). The square root keeps a few strong channels from deciding every distance."""
    pooled = features.pooled.astype(np.float32)
    return _unit(np.sign(pooled) * np.sqrt(np.abs(pooled)))


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)
