"""Trains the published head by the recipe in section 3.4 of Zhao et al."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from learning.default_model.head_training import endless_batches
from learning.device import BatchLimit, mixed_precision
from learning.models.targets import Targets
from learning.papers.cnn_rnn.head import PaperHead

BATCH = 50
RATE = 1e-4
L2 = 5e-4
CROP = 224 / 256

# What the paper leaves open. The loss is judged once a period: an epoch, or this many steps.
PERIOD = 25
MOST_PERIODS = 200
LEAST_GAIN = 0.003  # in the mean loss of a cell
PATIENCE = 3  # one period more than this without such a gain is a plateau
PLATEAUS = 2  # the last one ends the training
NOISE = 0.1  # of a map's root mean square

SCALE_SAMPLE = 64
# A CPU that runs out of memory raises nothing, so it is never given more hidden states than this.
CPU_STATE_VALUES = 2**23


def fit_as_published(
    head: PaperHead,
    maps: NDArray[np.floating],
    targets: Targets,
    rng: np.random.Generator,
    progress: Callable[[int, int], None],
    most_periods: int = MOST_PERIODS,
) -> None:
    """Train `head` in place, on its own device. Only a batch of (N, C, H, W) maps goes there."""
    sample = maps[rng.permutation(len(maps))[:SCALE_SAMPLE]]
    head.scale /= math.sqrt(np.square(sample, dtype=np.float32).mean()) or 1
    trainer, batch_rows = PaperHeadTrainer(head), endless_batches(len(maps), BATCH, rng)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
        trainer.optimiser, factor=0.1, patience=PATIENCE, threshold=LEAST_GAIN, threshold_mode="abs"
    )
    period, plateaus = max(PERIOD, math.ceil(len(maps) / BATCH)), 0
    total = most_periods * period

    head.train()
    for start in range(0, total, period):
        losses = []
        for step, rows in zip(range(start, start + period), batch_rows, strict=False):
            progress(step, total)
            losses.append(trainer.step(maps[rows], targets.take(rows)))
        rate = trainer.rate
        schedule.step(np.mean(losses))
        plateaus += trainer.rate < rate
        if plateaus == PLATEAUS:
            break
    progress(total, total)


class PaperHeadTrainer:
    """Takes Adam's steps. A batch that does not fit goes through in pieces, to the same effect."""

    def __init__(self, head: PaperHead) -> None:
        self._head, self._device = head, head.bias.device
        weights = [parameter for parameter in head.parameters() if parameter.ndim > 1]
        biases = [parameter for parameter in head.parameters() if parameter.ndim == 1]
        self.optimiser = torch.optim.Adam(weights, lr=RATE, weight_decay=L2)
        self.optimiser.add_param_group({"params": biases, "weight_decay": 0})
        on_a_cpu = max(CPU_STATE_VALUES // (len(head.order) * math.prod(head.map_shape)), 1)
        self._limit = BatchLimit(min(on_a_cpu, BATCH) if self._device.type == "cpu" else BATCH)

    @property
    def rate(self) -> float:
        return float(self.optimiser.param_groups[0]["lr"])

    def step(self, maps: NDArray[np.floating], targets: Targets) -> float:
        """Learn from one batch, and give its mean loss per cell."""
        loss = self._limit.run(partial(self._find_gradients, maps, targets))
        self.optimiser.step()
        return loss / len(self._head.order)

    def _find_gradients(self, maps: NDArray[np.floating], targets: Targets, at_once: int) -> float:
        """Backpropagate the loss of equations 8 and 9, and return it.

        It is summed over attributes and averaged over images.
        """
        self.optimiser.zero_grad()
        total = 0.0
        for start in range(0, len(maps), at_once):
            piece, labels, weights = (
                torch.from_numpy(array[start : start + at_once]).to(self._device).float()
                for array in (maps, targets.positives, targets.weights.astype(np.float32))
            )
            with mixed_precision(self._device):
                logits = self._head(augmented(piece))
            cells = binary_cross_entropy_with_logits(logits, labels, weights, reduction="none")
            loss = cells.sum() / len(maps)
            torch.autograd.backward(loss)
            total += float(loss.numpy(force=True))
        return total


def augmented(maps: Tensor) -> Tensor:
    """Give each of (N, C, H, W) maps its own random crop, flip and noise.

    The paper does this to the images, but only their maps are cached.
    """
    count, _, height, width = maps.shape
    rows, columns = _cropped(count, height, maps.device), _cropped(count, width, maps.device)
    mirrored = torch.rand(count, 1, device=maps.device) < 0.5
    columns = torch.where(mirrored, columns.flip(1), columns)
    images = torch.arange(count, device=maps.device)[:, None, None]
    moved = maps[images, :, rows[:, :, None], columns[:, None, :]].permute(0, 3, 1, 2)
    spreads = moved.square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
    return moved + NOISE * spreads * torch.randn_like(moved)


def _cropped(count: int, side: int, device: torch.device) -> Tensor:
    """(count, side): the nearest positions when a random crop is stretched to the whole side."""
    starts = (1 - CROP) * side * torch.rand(count, 1, device=device)
    return (starts + CROP * (torch.arange(side, device=device) + 0.5)).long()
