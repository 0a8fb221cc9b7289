"""The order in which the CNN-RNN predicts attributes (Zhao et al., equations 10 to 13)."""

import numpy as np
from numpy.typing import NDArray


def influence(labels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """How strongly the other attributes imply each one: (A,) from (N, A) labels.

    That is Σⱼ R(j, i) / Σⱼ R(i, j), and 0 for an attribute that was never seen.

    R(i, j) is the share of images with i that also have j. The paper prints the reciprocal of
    this ratio, but the orders that it reports follow from this one.
    """
    present = labels.astype(np.float64)
    together = present.T @ present
    shares = together / np.maximum(together.diagonal(), 1)[:, None]
    # R(i, i) = 1 for any attribute that was seen, so the floor only touches those that were not.
    ratios: NDArray[np.float64] = shares.sum(axis=0) / np.maximum(shares.sum(axis=1), 1)
    return ratios


def label_order(labels: NDArray[np.bool_]) -> list[int]:
    """Column numbers, from the attribute most often implied by others to the least."""
    return [int(column) for column in np.argsort(-influence(labels), kind="stable")]
