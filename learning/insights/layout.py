"""A two-dimensional map of vectors, on which neighbours stay together.

As in LargeVis and UMAP, nearest neighbours attract and random pairs repel. All points move at
once, so that a map takes a fraction of the time of scikit-learn's t-SNE.
"""

import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = 10
NEGATIVE_SAMPLES = 30  # drawn anew for each point at each step
STEPS = 150
REPULSION = 12.0
START_SPREAD = 3.0
ANCHORS = 3
_SOFTENING = 0.05  # bounds the push between points that coincide


def lay_out(vectors: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Map (N, D) rows of unit length to (N, 2) points. Memory grows with N², so give a sample."""
    count = len(vectors)
    if count < 2:
        return np.zeros((count, 2), np.float32)
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    nearest = _top(similarity, min(NEIGHBOURS, count - 1))
    one, other = np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel()
    ends, far_ends = np.concatenate([one, other]), np.concatenate([other, one])
    far_ends, degrees = far_ends[np.argsort(ends, kind="stable")], np.bincount(ends)
    starts = degrees.cumsum() - degrees

    points = _start(vectors, rng)
    for step_size in np.linspace(1, 0, STEPS, endpoint=False).tolist():
        apart = np.repeat(points, degrees) - points[far_ends]
        pull = np.add.reduceat(apart / (1 + _squared(apart)), starts) / NEIGHBOURS
        apart = points[:, None] - points[rng.integers(count, size=(count, NEGATIVE_SAMPLES))]
        squared = _squared(apart)
        push = (apart / ((_SOFTENING + squared) * (1 + squared))).mean(axis=1)
        points += step_size * (REPULSION * push - pull)
    return np.column_stack([points.real, points.imag])


def place(
    vectors: NDArray[np.float32], mapped: NDArray[np.float32], points: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Place more (M, D) vectors on a map that has the (N, D) `mapped` at `points`. Gives (M, 2)."""
    anchors = _top(vectors @ mapped.T, min(ANCHORS, len(mapped)))
    around = points[anchors]
    # Near their median, since a mean of two clusters would land where there is nothing.
    middle = np.median(around, axis=1, keepdims=True)
    return np.asarray((middle + (around - middle).clip(-0.5, 0.5)).mean(axis=1))


def _start(vectors: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.complex64]:
    """The two principal components, which keep the broad shape. A point is x + iy."""
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :2]
    flat = centred @ axes @ np.array([1, 1j])[: axes.shape[1]]
    shaken = flat + rng.normal(0, 1e-3, (len(flat), 2)) @ [1, 1j]  # equal vectors must part
    return np.asarray(START_SPREAD * shaken / shaken.std(), np.complex64)


def _top(similarity: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    return np.argpartition(similarity, -count, axis=1)[:, -count:]


def _squared(steps: NDArray[np.complexfloating]) -> NDArray[np.floating]:
    return steps.real**2 + steps.imag**2
