"""The CNN-RNN of Zhao et al., "A CNN-RNN Architecture for Multi-Label Weather Recognition".

The CNN is frozen and its features are cached, so the model is what comes after it: the recurrent
head on the maps, and beside that a linear path from the pooled features.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from scipy.special import expit

from learning.atomic import atomic_write
from learning.device import best_device
from learning.features.arrays import Features
from learning.models.embedding import Embedding
from learning.models.head import RecurrentHead
from learning.models.label_order import label_order
from learning.models.linear_path import LinearPath
from learning.models.soft_labels import soften
from learning.models.targets import Targets
from learning.models.training import fit_head

FORMAT = "fivefold-cnn-rnn-1"
HEAD_SHARE = 0.5
PREDICT_BATCH = 64


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model. It reads features of the set that it was trained on, and no other."""

    embedding: Embedding
    linear: LinearPath
    head: RecurrentHead

    @property
    def order(self) -> list[int]:
        """The attribute that each step of the ConvLSTM predicts."""
        return list(self.head.order)

    @property
    def device(self) -> str:
        """Where the head runs: "cuda", "mps" or "cpu"."""
        return self.head.bias.device.type

    def embed(self, features: Features) -> NDArray[np.float32]:
        """(N, D) vectors of unit length, in which similar images lie close together."""
        return self.embedding.apply(features)

    def predict(self, features: Features) -> NDArray[np.float32]:
        """(N, A) probabilities that each label is 1, in the order of the targets' columns.

        An attribute of which nothing was known in training gets exactly one half.
        """
        recurrent = self._head_logits(features.maps)
        linear = self.linear.logits(self.embed(features))
        return expit(HEAD_SHARE * recurrent + (1 - HEAD_SHARE) * linear).astype(np.float32)

    @torch.inference_mode()
    def _head_logits(self, maps: NDArray[np.floating]) -> NDArray[np.float32]:
        if list(maps.shape[1:]) != self.head.map_shape:
            raise ValueError(
                f"The model was trained on maps of {tuple(self.head.map_shape)}, "
                f"but these are {maps.shape[1:]}: they come from another feature set."
            )
        logits = np.empty((len(maps), len(self.order)), dtype=np.float32)
        for start in range(0, len(maps), PREDICT_BATCH):
            rows = slice(start, start + PREDICT_BATCH)
            batch = torch.tensor(maps[rows], dtype=torch.float32, device=self.head.bias.device)
            logits[rows] = self.head(batch).cpu().numpy()
        return logits

    def save(self, path: Path) -> None:
        """Write one safetensors file, atomically. It loads on any device."""
        parts = {
            "embedding": vars(self.embedding),
            "linear": vars(self.linear),
            "head": {k: v.cpu().contiguous().numpy() for k, v in self.head.state_dict().items()},
        }
        arrays = {f"{part}.{key}": parts[part][key] for part in parts for key in parts[part]}
        layout = {"map_shape": self.head.map_shape, "order": self.order}
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(arrays, {FORMAT: json.dumps(layout)}))

    @classmethod
    def load(cls, path: Path) -> "Model":
        """Read what `save` wrote, onto the best device."""
        with safe_open(path, framework="numpy") as file:
            layout = (file.metadata() or {}).get(FORMAT)
        if layout is None:
            raise ValueError(f"{path} is not a model that this version can read. Retrain.")
        arrays = safetensors.numpy.load_file(path)

        def part(prefix: str) -> dict[str, NDArray[np.float32]]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        head = RecurrentHead(**json.loads(layout))
        head.load_state_dict({key: torch.tensor(array) for key, array in part("head.").items()})
        return cls(
            Embedding(**part("embedding.")),
            LinearPath(**part("linear.")),
            head.to(best_device()).eval(),
        )


def train(
    features: Features,
    targets: Targets,
    *,
    pool: Features | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Model:
    """Train from scratch. On one machine's CPU, equal arguments give an equal model.

    Args:
        features: The projected features of one or more rated images.
        targets: A row for each of them.
        pool: A random sample of images, rated or not, that helps to fit the embedding.
        seed: Decides the first weights, the batches and the dropout.
        progress: Called with the steps done and the steps in all, after each step.
    """
    if len(features) != len(targets):
        raise ValueError(f"There are {len(features)} images but {len(targets)} rows of targets.")
    if targets.strengths.size == 0:
        raise ValueError("Training needs at least one image and one attribute.")

    labels = soften(targets)
    embedding = Embedding.fit(*([features] if pool is None else [features, pool]), seed=seed)
    linear = LinearPath.fit(embedding.apply(features), labels)
    with torch.random.fork_rng(devices=[]):  # leaves the caller's random numbers as they were
        torch.default_generator.manual_seed(seed)
        head = RecurrentHead(features.maps.shape[1:], label_order(targets.positives))
        fit_head(
            head.to(best_device()), features.maps, labels, np.random.default_rng(seed), progress
        )
    return Model(embedding, linear, head)
