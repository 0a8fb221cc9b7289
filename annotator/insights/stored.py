"""The files that a retrain leaves beside a model's predictions, for the Model page."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from annotator.project import Project
from annotator.project.trained_models import load_arrays
from db.tables import TrainedModel
from learning import array_files


@dataclass(frozen=True, eq=False)
class Stored:
    """Arrays in one file. Their attributes are those of the model's predictions, in that order."""

    FILE: ClassVar[str]

    def save(self, folder: Path) -> None:
        array_files.save(folder / self.FILE, vars(self))

    @classmethod
    def load(cls, project: Project, model: TrainedModel) -> Self | None:
        """None if the model's method has nothing of the kind, or the file was cleared away."""
        if not array_files.exists(project.models_folder / model.folder / cls.FILE):
            return None
        return cls(**load_arrays(project, model, cls.FILE))


@dataclass(frozen=True, eq=False)
class Layout(Stored):
    """A map of a sample, on which any other image can be placed. Rows are the predictions'."""

    FILE = "layout.safetensors"

    vectors: NDArray[np.float16]  # (N, D), the embedding's leading dimensions, of unit length
    rows: NDArray[np.int64]  # (S,), the sample
    points: NDArray[np.float32]  # (S, 2)


@dataclass(frozen=True, eq=False)
class Activations(Stored):
    """Per attribute, a few images that the model is surest of, and a few that it is unsure of."""

    FILE = "activations.safetensors"

    image_ids: NDArray[np.int64]  # (A, K), from the most probable down
    probabilities: NDArray[np.float32]  # (A, K)
    maps: NDArray[np.float32]  # (A, K, H, W), what each place adds to the attribute's logit


@dataclass(frozen=True, eq=False)
class CrossValidated(Stored):
    """What the model would say of each image that it was trained on, had it not seen it."""

    FILE = "cross-validated.safetensors"

    image_ids: NDArray[np.int64]  # (N,)
    chances: NDArray[np.float32]  # (N, A)


FILES = (Layout.FILE, Activations.FILE, CrossValidated.FILE)
