"""The training targets: each rated image's strengths, with a weight for each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Targets:
    """The strengths of each rated image's attributes, and how much each one counts.

    Attributes:
        strengths: (N, A), from 0 to 1. Ignored, and free to be NaN, where the weight is 0.
        weights: (N, A). 1 for a settled strength, less for a partly rated one, 0 for unknown.
    """

    strengths: NDArray[np.float32]
    weights: NDArray[np.float32]

    def __post_init__(self) -> None:
        if self.strengths.ndim != 2 or self.strengths.shape != self.weights.shape:
            raise ValueError(
                "Strengths and weights must share one shape (N, A), "
                f"not {self.strengths.shape} and {self.weights.shape}."
            )
        if not np.all(np.isfinite(self.weights) & (self.weights >= 0)):
            raise ValueError("Weights must be numbers of 0 or more.")
        strengths = self.strengths[self.known]
        if not np.all((strengths >= 0) & (strengths <= 1)):
            raise ValueError("Known strengths must run from 0 to 1.")

    def __len__(self) -> int:
        return len(self.strengths)

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp] | list[int]) -> "Targets":
        """The rows at the given positions, or under a boolean mask."""
        return Targets(self.strengths[rows], self.weights[rows])

    @property
    def labels(self) -> NDArray[np.bool_]:
        """(N, A), true from a strength of 0.5 up. Meaningful only where `known`."""
        return self.strengths >= THRESHOLD

    @property
    def known(self) -> NDArray[np.bool_]:
        """(N, A), true where somebody has given a strength."""
        return self.weights > 0

    @property
    def picked_share(self) -> float:
        """The share of the images of which no more than half the attributes are known.

        Those are taken to have been picked for a doubtful pair, and so to be unlike the pool.
        """
        picked = 2 * self.known.sum(axis=1) <= self.known.shape[1]
        return int(picked.sum()) / max(len(self), 1)

    @property
    def positives(self) -> NDArray[np.bool_]:
        """(N, A), true where the label is known to be 1."""
        return self.labels & self.known
