"""What every classifier is given, and what it promises."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from learning.features.arrays import Features
from learning.models.targets import Targets

Arrays = Mapping[str, NDArray[Any]]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Inputs:
    """Images as a classifier sees them. It reads what suits it.

    Attributes:
        features: As they are cached.
        vectors: (N, D), their embedding, of unit length.
        prior: (N, A), how well each attribute's name fits, in standard deviations. All zeros
            where there is no name prior.
    """

    features: Features
    vectors: NDArray[np.float32]
    prior: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.vectors)


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a classifier learns from.

    Attributes:
        rated: One image or more.
        targets: A row for each, with something known of every attribute.
        unrated: A random sample of the other images. It may be empty.
        groups: (N,), equal for rated images that are too alike to check each other.
        unseen: (N,), false where the CNN was fine-tuned on the image's labels, so that its
            features flatter any model.
        seed: Decides all that is left to chance.
        progress: To be called with the steps done and the steps in all.
    """

    rated: Inputs
    targets: Targets
    unrated: Inputs
    groups: NDArray[np.intp]
    unseen: NDArray[np.bool_]
    seed: int
    progress: Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a classifier says of N images. All values run from 0 to 1.

    Attributes:
        probabilities: (N, A). From 0.5 up, the label is 1.
        strengths: (N, A), the mean that raters are expected to give, on the label's side of 0.5.
        confidence: (N,), the chance that every label of the image is right.
    """

    probabilities: NDArray[np.float32]
    strengths: NDArray[np.float32]
    confidence: NDArray[np.float32]

    @classmethod
    def from_probabilities(cls, probabilities: NDArray[np.floating]) -> Self:
        """For a classifier that takes attributes as independent, and knows nothing of strengths."""
        chances = probabilities.astype(np.float32)
        return cls(chances, chances, np.maximum(chances, 1 - chances).prod(axis=1))


class Classifier(Protocol):
    """A way to learn attributes. On one machine's CPU, equal lessons give equal classifiers."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        """Learn from scratch, from the known cells alone, however few or one-sided they are."""
        ...

    def predict(self, inputs: Inputs) -> Prediction:
        """Any number of images, each without regard to the others."""
        ...

    def arrays(self) -> Arrays:
        """All that it has learned, as plain arrays of numbers."""
        ...

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The classifier that gave these `arrays`."""
        ...


@runtime_checkable
class ShowsWhere(Protocol):
    """A classifier that can say which parts of an image speak for an attribute."""

    def activations(self, inputs: Inputs) -> NDArray[np.float32]:
        """(N, A, H, W): what each position of the map adds to each attribute's logit."""
        ...


@runtime_checkable
class ChecksItself(Protocol):
    """A classifier that knows what it would say of its rated images, had it not seen them."""

    @property
    def cross_validated(self) -> NDArray[np.floating]:
        """(N, A) chances, in the order of the lesson. NaN where there is no fair check."""
        ...


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """A part's arrays, named so that they can be stored beside those of other parts."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """What `prefixed` was given."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
