"""Builds a batch whose images stand for as much of the pool as they can, and not for each other."""

import heapq

import numpy as np
from numpy.typing import NDArray

SHARPNESS = 4.0
ROWS_AT_ONCE = 1024


def similarity(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.floating]:
    """(N, M) from unit rows (N, D) and (M, D): exp(4(cos − 1)), which is 1 for equal images."""
    return np.asarray(np.exp(SHARPNESS * (a @ b.T - 1)))


def coverage(vectors: NDArray[np.floating], by: NDArray[np.floating]) -> NDArray[np.floating]:
    """(N,): each vector's similarity to the nearest row of `by`, and 0 if there are none."""
    nearest = np.zeros(len(vectors), dtype=vectors.dtype)
    for start in range(0, len(by), ROWS_AT_ONCE):
        block = similarity(vectors, by[start : start + ROWS_AT_ONCE])
        nearest = np.maximum(nearest, block.max(axis=1))
    return nearest


def greedy_cover(
    similarities: NDArray[np.floating],
    weights: NDArray[np.floating],
    covered: NDArray[np.floating],
    count: int,
) -> list[int]:
    """Pick rows one by one, each maximising Σₓ w(x) · max(0, k(pick, x) − covered(x)).

    A pick can only lower the gain of another, so an old gain is an upper bound, and only the row
    on top of the heap need be looked at again. Ties go to the earlier row.

    Args:
        similarities: (M, S), k between each possible pick and each image to cover.
        weights: (S,), w, none negative.
        covered: (S,), how well each image is covered to begin with.
        count: How many to pick, if there are as many.
    """

    def entry(row: int) -> tuple[float, int]:
        return -float(np.maximum(similarities[row] - covered, 0) @ weights), row

    heap = [entry(row) for row in range(len(similarities))]
    heapq.heapify(heap)
    picks: list[int] = []
    while heap and len(picks) < count:
        _, row = heapq.heappop(heap)
        fresh = entry(row)
        if heap and fresh > heap[0]:
            heapq.heappush(heap, fresh)
        else:
            picks.append(row)
            covered = np.maximum(covered, similarities[row])
    return picks
