"""The interface that every selector implements, and the pool that it chooses from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from learning.models.targets import Targets

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Pool:
    """A project's images as the latest model sees them. Indices are rows of `vectors`.

    Attributes:
        vectors: (N, D), of unit length.
        probabilities: (N, A), the model's predictions.
        candidates: The images that may be picked, each once.
        covered: The images that are rated or open already, so that similar ones are worth less.
        rated: The images that the rows of `targets` describe.
        targets: The strengths of the rated images.
    """

    vectors: NDArray[np.floating]
    probabilities: NDArray[np.floating]
    candidates: Indices
    covered: Indices
    rated: Indices
    targets: Targets

    def __post_init__(self) -> None:
        if len(self.vectors) != len(self.probabilities):
            raise ValueError("Each image needs both a vector and a row of probabilities.")
        if self.targets.strengths.shape != (len(self.rated), self.probabilities.shape[1]):
            raise ValueError("Targets need a row per rated image and a column per attribute.")
        # numpy reads an empty list as floats, which cannot index.
        for name in ("candidates", "covered", "rated"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.intp))


class Selector(Protocol):
    """A strategy for choosing what to rate next."""

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        """Pick `count` distinct candidates, or all if there are fewer, with the best first.

        The pool is left unchanged, all randomness comes from `rng`, and time and memory grow no
        faster than the pool, give or take a sort.
        """
        ...
