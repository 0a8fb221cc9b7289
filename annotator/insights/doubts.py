"""Settled labels that the model doubts, judged against the labels as they are now."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd.transactions import read_labels
from annotator.insights.showable_images import hidden_ids, load_showable, names_by_column
from annotator.insights.stored import CrossValidated
from annotator.project import Project
from annotator.project.trained_models import Predictions
from annotator.quality.labels import labelled_ids
from db.tables import Consensus, Event, Image, TrainedModel
from db.vocabulary import EventKind, Source
from learning.insights.label_doubts import likely_label_errors
from learning.models.targets import THRESHOLD

SHOWN = 60


@dataclass(frozen=True)
class Doubt:
    """A settled label that the model disagrees with."""

    attribute: str
    label: bool
    chance: float  # of a 1, by a model that was not trained on the image


@dataclass(frozen=True)
class DoubtedImage:
    image: Image
    file: str
    doubts: list[Doubt]


@dataclass(frozen=True)
class DoubtReport:
    """How many labels were checked and doubted, and the images to look at first."""

    checked: int  # labels
    doubted: int
    images: list[DoubtedImage]  # the most doubted first
    more_images: int


def find(project: Project, model: TrainedModel) -> DoubtReport | None:
    """Find the settled labels that a model doubts. An admin's decision ends a doubt.

    Returns None for a model that has no cross-validated predictions.
    """
    if (trained := CrossValidated.load(project, model)) is None:
        return None
    predictions = Predictions.load(project, model)
    chances = np.full(
        (predictions.image_ids.max() + 1, len(predictions.attribute_ids)), np.nan, np.float32
    )
    chances[predictions.image_ids] = (
        predictions.probabilities
    )  # fair for an image that was settled since
    chances[trained.image_ids] = trained.chances

    names, checked, wrong = names_by_column(project, model), 0, np.zeros(chances.shape, bool)
    with read_labels(project) as session:
        open_to_doubt = np.setdiff1d(predictions.image_ids, hidden_ids(session), assume_unique=True)
        for column in names:
            attribute_id = int(predictions.attribute_ids[column])
            fair = open_to_doubt[np.isfinite(chances[open_to_doubt, column])]
            ids, labels = _settled(session, attribute_id, fair)
            undecided = ~np.isin(ids, _decided(session, attribute_id))
            wrong[ids, column] = likely_label_errors(labels, chances[ids, column]) & undecided
            checked += len(ids)
        ids = np.flatnonzero(wrong.any(axis=1))
        sureness = np.where(wrong[ids], np.abs(chances[ids] - THRESHOLD), 0).max(axis=1)
        first = ids[np.argsort(-sureness, kind="stable")[:SHOWN]].tolist()
        images = load_showable(session, first)

    def doubts_of(image_id: int) -> list[Doubt]:
        against = {
            column: float(chances[image_id, column]) for column in names if wrong[image_id, column]
        }
        return [Doubt(names[column], p < THRESHOLD, p) for column, p in against.items()]

    shown = [DoubtedImage(*images[image_id], doubts_of(image_id)) for image_id in first]
    return DoubtReport(checked, int(wrong.sum()), shown, len(ids) - len(first))


def _settled(
    session: Session, attribute_id: int, among: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The images on which people have settled the attribute, and their labels."""
    ones, zeros = (labelled_ids(session, attribute_id, label) for label in (True, False))
    ids = np.concatenate([ones, zeros])
    wanted = np.isin(ids, among)
    return ids[wanted], (np.arange(len(ids)) < len(ones))[wanted]


def _decided(session: Session, attribute_id: int) -> list[int]:
    """The images whose label is an admin's own. One that was only settled early is not."""
    decisions = select(Event.image_id).where(
        Event.kind == EventKind.DECIDED, Event.attribute_id == attribute_id
    )
    still_decided = select(Consensus.image_id).where(
        Consensus.image_id.in_(decisions),
        Consensus.attribute_id == attribute_id,
        Consensus.source == Source.ADMIN,
    )
    return list(session.scalars(still_decided))
