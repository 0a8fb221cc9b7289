"""Trained models as the rest of the application reads them, which needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.project import Project
from db.tables import TrainedModel
from learning.atomic import atomic_write
from learning.models.contract import Prediction

WEIGHTS_FILE = "model.safetensors"
PREDICTIONS_FILE = "predictions.safetensors"


@dataclass(frozen=True)
class Predictions:
    """What a model says of the images that had features when it was trained."""

    image_ids: NDArray[np.int64]  # (N,)
    attribute_ids: NDArray[np.int64]  # (A,)
    probabilities: NDArray[np.float32]  # (N, A); from 0.5 up, the label is 1
    strengths: NDArray[np.float32]  # (N, A), the mean that raters are expected to give
    confidence: NDArray[np.float32]  # (N,), the chance that every label of an image is right

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        with atomic_write(folder / PREDICTIONS_FILE) as file:
            file.write(save(arrays))

    @classmethod
    def load(cls, project: Project, model: TrainedModel) -> Self:
        arrays = load_file(project.models_folder / model.folder / PREDICTIONS_FILE)
        if "confidence" not in arrays:  # a model of schema 0001 has only probabilities
            arrays |= vars(Prediction.from_probabilities(arrays["probabilities"]))
        return cls(**arrays)


def latest_model(session: Session) -> TrainedModel | None:
    return session.scalar(select(TrainedModel).order_by(TrainedModel.id.desc()).limit(1))
