"""Principal axes, for the projection of maps and for the embedding of pooled vectors."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh


def principal_axes(scatter: NDArray[np.floating], count: int) -> NDArray[np.float32]:
    """The leading eigenvectors of a (C, C) scatter matrix, as columns of (C, min(count, C)).

    They are orthonormal even where the data has fewer dimensions than `count`, so the width of
    what is projected never depends on how many images there were.
    """
    width = len(scatter)
    _, vectors = eigh(scatter, subset_by_index=(max(0, width - count), width - 1))
    axes = vectors[:, ::-1]
    # An eigenvector's sign is arbitrary; fixing it makes equal data give equal axes.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.ascontiguousarray(axes * signs, dtype=np.float32)
