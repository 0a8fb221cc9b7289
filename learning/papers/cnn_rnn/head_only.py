"""A classifier that is a head on the cached maps, with nothing beside it."""

from dataclasses import dataclass
from typing import ClassVar, Generic, Self

from scipy.special import expit

from learning.default_model.head import in_batches
from learning.default_model.head_storage import HeadT, head_arrays, load_head
from learning.default_model.label_order import label_order
from learning.device import chosen_device, seeded
from learning.models.contract import Arrays, Inputs, Lesson, Prediction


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
        with seeded(lesson.seed):
            head = cls.architecture(lesson.rated.features.maps.shape[1:], cls.order(lesson))
            cls.teach(head.to(chosen_device()), lesson)
        return cls(head.eval())

    def predict(self, inputs: Inputs) -> Prediction:
        logits = in_batches(self.head, self.head, inputs.features.maps)
        return Prediction.from_probabilities(expit(logits))

    def arrays(self) -> Arrays:
        return head_arrays(self.head)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(load_head(cls.architecture, arrays))
