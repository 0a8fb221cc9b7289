"""A classifier that is a head on the cached maps, with nothing beside it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from learning.device import best_device
from learning.models.contract import Arrays, Inputs, Lesson, Prediction, part, prefixed
from learning.models.head import Head
from learning.models.label_order import label_order

PREDICT_BATCH = 32

HeadT = TypeVar("HeadT", bound=Head)


@dataclass(frozen=True, eq=False)
class HeadAlone(Generic[HeadT]):
    """See `Classifier`. A subclass names the architecture, and says how it is taught."""

    architecture: ClassVar[type]
    head: HeadT

    @classmethod
    def teach(cls, head: HeadT, lesson: Lesson) -> None:
        """Train `head` in place, on its own device."""
        raise NotImplementedError

    @classmethod
    def order(cls, lesson: Lesson) -> list[int]:
        return label_order(lesson.targets.positives)

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        with torch.random.fork_rng(devices=[]):  # leaves the caller's random numbers as they were
            torch.default_generator.manual_seed(lesson.seed)
            head = cls.architecture(lesson.rated.features.maps.shape[1:], cls.order(lesson))
            cls.teach(head.to(best_device()), lesson)
        return cls(head.eval())

    def predict(self, inputs: Inputs) -> Prediction:
        return Prediction.from_probabilities(expit(self._in_batches(self.head, inputs)))

    @torch.inference_mode()
    def _in_batches(
        self, apply: Callable[[Tensor], Tensor], inputs: Inputs, *more_axes: int
    ) -> NDArray[np.float32]:
        """(N, A, *more_axes), with only a batch of maps on the device at a time."""
        maps = inputs.features.maps
        found = np.empty((len(maps), len(self.head.order), *more_axes), np.float32)
        for start in range(0, len(maps), PREDICT_BATCH):
            rows = slice(start, start + PREDICT_BATCH)
            batch = torch.tensor(maps[rows], dtype=torch.float32, device=self.head.bias.device)
            found[rows] = apply(batch).numpy(force=True)
        return found

    def arrays(self) -> Arrays:
        weights = {name: value.numpy(force=True) for name, value in self.head.state_dict().items()}
        return {
            **prefixed("head", weights),
            "map_shape": np.array(self.head.map_shape),
            "order": np.array(self.head.order),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        head = cls.architecture(arrays["map_shape"].tolist(), arrays["order"].tolist())
        head.load_state_dict({key: torch.tensor(a) for key, a in part("head", arrays).items()})
        return cls(head.to(best_device()).eval())
