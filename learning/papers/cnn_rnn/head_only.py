"""A classifier that is a head on the cached maps, with nothing beside it."""

from dataclasses import dataclass
from typing import ClassVar, Generic, Self

from scipy.special import expit

from learning.default_model.head import apply_in_batches
from learning.default_model.head_storage import HeadT, head_arrays, load_head
from learning.default_model.label_order import label_order
from learning.device import chosen_device, seeded
from learning.models.contract import Arrays, FitInputs, Inputs, Prediction
from learning.models.targets import Targets


@dataclass(frozen=True, eq=False)
class HeadOnlyClassifier(Generic[HeadT]):
    """A `Classifier` that is only a head. A subclass names its architecture and trains it."""

    architecture: ClassVar[type]
    head: HeadT

    @classmethod
    def train_head(cls, head: HeadT, fit_inputs: FitInputs) -> None:
        """Train `head` in place, on its own device."""
        raise NotImplementedError

    @classmethod
    def order(cls, fit_inputs: FitInputs) -> list[int]:
        return label_order(fit_inputs.targets.positives)

    @classmethod
    def fit(cls, fit_inputs: FitInputs) -> Self:
        with seeded(fit_inputs.seed):
            head = cls.architecture(fit_inputs.rated.features.maps.shape[1:], cls.order(fit_inputs))
            cls.train_head(head.to(chosen_device()), fit_inputs)
        return cls(head.eval())

    def predict(self, inputs: Inputs, known: Targets | None = None) -> Prediction:
        logits = apply_in_batches(self.head, self.head, inputs.features.maps)
        return Prediction.from_probabilities(expit(logits))

    def arrays(self) -> Arrays:
        return head_arrays(self.head)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(load_head(cls.architecture, arrays))
