"""Settled labels that the model doubts, judged against the labels as they are now."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.insights.showing import hidden_ids, learnt, showable
from annotator.insights.stored import CrossValidated
from annotator.project import Project
from annotator.project.trained_models import Predictions
from annotator.quality.labels import labelled_ids
from db.tables import Consensus, Event, Image, TrainedModel
from db.vocabulary import EventKind, Source
from learning.insights.label_doubts import doubted
from learning.models.targets import THRESHOLD

SHOWN = 60


@dataclass(frozen=True)
class Doubt:
    attribute: str
    label: bool
    chance: float  # of a 1, by a model that was not trained on the image


@dataclass(frozen=True)
class DoubtedImage:
    image: Image
    file: str
    doubts: list[Doubt]


@dataclass(frozen=True)
class Doubts:
    checked: int  # labels
    doubted: int
    images: list[DoubtedImage]  # the most doubted first
    more_images: int


def find(project: Project, model: TrainedModel) -> Doubts | None:
    """None for a model that cannot check itself. An admin's decision ends the doubt."""
    if (trained := CrossValidated.load(project, model)) is None:
        return None
    seen = Predictions.load(project, model)
    chances = np.full((seen.image_ids.max() + 1, len(seen.attribute_ids)), np.nan, np.float32)
    chances[seen.image_ids] = seen.probabilities  # fair for an image that was settled since
    chances[trained.image_ids] = trained.chances

    names, checked, wrong = learnt(project, model), 0, np.zeros(chances.shape, bool)
    with project.read() as session:
        open_to_doubt = np.setdiff1d(seen.image_ids, hidden_ids(session), assume_unique=True)
        for column in names:
            attribute_id = int(seen.attribute_ids[column])
            fair = open_to_doubt[np.isfinite(chances[open_to_doubt, column])]
            ids, labels = _settled(session, attribute_id, fair)
            undecided = ~np.isin(ids, _decided(session, attribute_id))
            wrong[ids, column] = doubted(labels, chances[ids, column]) & undecided
            checked += len(ids)
        ids = np.flatnonzero(wrong.any(axis=1))
        sureness = np.where(wrong[ids], np.abs(chances[ids] - THRESHOLD), 0).max(axis=1)
        first = ids[np.argsort(-sureness, kind="stable")[:SHOWN]].tolist()
        images = showable(session, first)

    def doubts_of(key: int) -> list[Doubt]:
        against = {column: float(chances[key, column]) for column in names if wrong[key, column]}
        return [Doubt(names[column], p < THRESHOLD, p) for column, p in against.items()]

    shown = [DoubtedImage(*images[key], doubts_of(key)) for key in first]
    return Doubts(checked, int(wrong.sum()), shown, len(ids) - len(first))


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
    standing = select(Consensus.image_id).where(
        Consensus.image_id.in_(decisions),
        Consensus.attribute_id == attribute_id,
        Consensus.source == Source.ADMIN,
    )
    return list(session.scalars(standing))
