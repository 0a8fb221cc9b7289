"""The hyper-parameters of fine-tuning: ours, and the paper's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import nn


class Recipe(Protocol):
    """The optimiser, the schedule and the sizes with which a CNN is fine-tuned."""

    @property
    def batch(self) -> int: ...

    @property
    def epochs(self) -> int:
        """The most epochs to train for."""
        ...

    @property
    def dropout(self) -> float: ...

    def optimiser(self, cnn: nn.Module, classifier: nn.Module) -> torch.optim.Optimizer: ...

    def rate_factor(self, done: float, losses: Sequence[float]) -> float:
        """A factor on the learning rates, from the share of steps done and past epochs' losses."""
        ...

    def should_stop(self, losses: Sequence[float]) -> bool:
        """Whether to stop after the epochs that had these losses."""
        ...


@dataclass(frozen=True)
class DefaultRecipe:
    """The default recipe: AdamW, with a warm-up and then half a cosine.

    It suits any CNN and a few hundred labels.
    """

    batch: int = 32
    epochs: int = 10
    dropout: float = 0.2
    # The CNN's rate is relative to the median size of its weights, which is ten times smaller in
    # CLIP's ResNet than in MobileNetV3. A fixed rate would wreck the one, or hardly move the other.
    relative_rate: float = 1e-3
    classifier_rate: float = 1e-3
    warm_up: float = 0.15

    def optimiser(self, cnn: nn.Module, classifier: nn.Module) -> torch.optim.Optimizer:
        sizes = [p.detach().square().mean().sqrt() for p in cnn.parameters() if p.ndim > 1]
        rate = self.relative_rate * float(torch.stack(sizes).median())
        return torch.optim.AdamW(
            [
                {"params": cnn.parameters(), "lr": rate},
                {"params": classifier.parameters(), "lr": self.classifier_rate},
            ]
        )

    def rate_factor(self, done: float, losses: Sequence[float]) -> float:
        return min(done / self.warm_up, 1) * (1 + math.cos(math.pi * done)) / 2

    def should_stop(self, losses: Sequence[float]) -> bool:
        return len(losses) == self.epochs


@dataclass(frozen=True)
class PaperRecipe:
    """The recipe in section 3.4 of Zhao et al.

    The paper leaves open the number of epochs, and what a stable loss is.
    """

    batch: int = 50
    epochs: int = 40
    dropout: float = 0.5
    rate: float = 1e-4
    l2: float = 5e-4
    least_gain: float = 0.01  # as a share of the best loss so far
    patience: int = 3  # so many epochs without such a gain are a plateau
    plateaus: int = 3  # the last one ends the training

    def optimiser(self, cnn: nn.Module, classifier: nn.Module) -> torch.optim.Optimizer:
        parameters = [*cnn.parameters(), *classifier.parameters()]
        weights = [parameter for parameter in parameters if parameter.ndim > 1]
        biases = [parameter for parameter in parameters if parameter.ndim <= 1]
        groups: list[dict[str, Any]] = [
            {"params": weights, "weight_decay": self.l2},
            {"params": biases},
        ]
        return torch.optim.Adam(groups, lr=self.rate)

    def rate_factor(self, done: float, losses: Sequence[float]) -> float:
        return 0.1 ** self._plateaus_in(losses)

    def should_stop(self, losses: Sequence[float]) -> bool:
        return len(losses) == self.epochs or self._plateaus_in(losses) == self.plateaus

    def _plateaus_in(self, losses: Sequence[float]) -> int:
        best, waited, plateaus = math.inf, 0, 0
        for loss in losses:
            if loss < best * (1 - self.least_gain):
                best, waited = loss, 0
            elif (waited := waited + 1) == self.patience:
                waited, plateaus = 0, plateaus + 1
        return plateaus


def recipe_for(method: str) -> Recipe:
    return PaperRecipe() if method == "cnn-rnn-paper" else DefaultRecipe()
