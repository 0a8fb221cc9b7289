"""Saving a new model: its weights, its predictions, and the arrays that the Model page shows."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from annotator.base import clock
from annotator.insights.showable_images import hidden_ids
from annotator.insights.stored import ActivationMaps, CrossValidated, InsightFile, MapLayout
from annotator.project import Project
from annotator.project.trained_models import WEIGHTS_FILE
from annotator.training.cleanup import trim_old_models
from annotator.training.evaluation import Evaluation, PoolPredictions
from annotator.training.training_set import TrainingSet
from db.tables import Image, TrainedModel
from learning.insights.layout import lay_out
from learning.models.contract import HasActivationMaps, HasCrossValidation
from learning.models.embedding import unit
from learning.models.model import Model
from learning.models.targets import THRESHOLD

MAP_SAMPLE = 2000  # images
MAP_DIMENSIONS = 48  # the embedding's leading ones
ACTIVATION_MAPS_PER_ATTRIBUTE, ACTIVATION_MAPS_IN_ALL = 16, 256


def save_model(
    project: Project, model: Model, data: TrainingSet, pool: PoolPredictions, evaluation: Evaluation
) -> TrainedModel:
    """Write the model's files into a new folder in `models/`, and return the row that names it.

    The row is not stored yet. Until the retrain commits it, the folder does not count.
    """
    trim_old_models(project)
    folder = project.models_folder / f"{clock.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    model.save(folder / WEIGHTS_FILE)
    pool.as_stored(data.labelled.attribute_ids).save(folder)
    for insight in _compute_insights(project, model, data, pool):
        insight.save(folder)
    return TrainedModel(
        folder=folder.name,
        at=clock.now(),
        device=data.extractor.device.find().device,
        trained_on=len(data.labelled.image_ids),
        scored_on=evaluation.scored_on,
        details={
            "attribute_ids": data.labelled.attribute_ids,
            "method": data.settings.method,
            "scores": asdict(evaluation.scores),
            "interval": evaluation.interval,
            "since": evaluation.gain,
        },
    )


def _compute_insights(
    project: Project, model: Model, data: TrainingSet, pool: PoolPredictions
) -> Iterator[InsightFile]:
    """The arrays that this model can give the Model page, which cannot run a model itself.

    Only a sample is looked at, however large the pool.
    """
    if isinstance(model.classifier, HasCrossValidation):
        chances = model.classifier.cross_validated.astype(np.float32)
        yield CrossValidated(np.array(data.labelled.image_ids, np.int64), chances)
    with project.read() as session:
        hidden = hidden_ids(session)
    # The rows are in the project's random order, so the first ones are a random sample.
    sample = np.flatnonzero(~np.isin(pool.image_ids, hidden))[:MAP_SAMPLE]
    if not len(sample):
        return
    vectors = unit(pool.vectors[:, :MAP_DIMENSIONS])
    points = lay_out(vectors[sample], np.random.default_rng(data.settings.seed))
    yield MapLayout(vectors.astype(np.float16), sample, points)

    if isinstance(model.classifier, HasActivationMaps):
        probabilities = pool.prediction.probabilities
        count = min(ACTIVATION_MAPS_PER_ATTRIBUTE, ACTIVATION_MAPS_IN_ALL // probabilities.shape[1])
        rows = sample[[surest_and_least_sure(column, count) for column in probabilities[sample].T]]
        image_ids, columns = pool.image_ids[rows], np.arange(len(rows))[:, None]
        distinct, places = np.unique(image_ids, return_inverse=True)
        with project.read() as session:
            hashes = select(Image.sha256).where(Image.id.in_(distinct.tolist())).order_by(Image.id)
            features = data.cache.read(session.scalars(hashes).all())
        maps = model.classifier.activations(model.preprocessor.transform(features))
        maps -= maps.mean(axis=0)  # what a position adds in every image says nothing of this one
        yield ActivationMaps(image_ids, probabilities[rows, columns], maps[places, columns])


def surest_and_least_sure(chances: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """Pick `count` of the (N,) chances, in falling order: half the highest, half nearest to 0.5."""
    surest, others = np.split(np.argsort(-chances, kind="stable"), [count // 2])
    unsure = np.argsort(np.abs(chances[others] - THRESHOLD), kind="stable")[: count - len(surest)]
    return np.concatenate([surest, others[np.sort(unsure)]])
