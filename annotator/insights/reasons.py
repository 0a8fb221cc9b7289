"""Why each image of a round was chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from annotator.insights.showing import is_showable, percent
from annotator.project import Project
from annotator.project.attributes import load_attributes
from annotator.project.catalogue import first_file_name
from annotator.project.trained_models import DamagedModelError, Predictions
from db.tables import Image, Rating, Round, TrainedModel
from db.vocabulary import ImageState
from learning.selectors.criteria import doubt, scarcity

PAGE = 60  # images
UNSURE_FROM = 0.15  # a chance from this to 1 minus this counts as unsure
RARE_UNDER = 0.1  # of the images
MOST_NAMED = 2
FOR_VARIETY = "Fairly sure, but it adds variety"


@dataclass(frozen=True)
class RoundSize:
    images: int
    open: int

    @property
    def pages(self) -> int:
        return -(-self.images // PAGE)


@dataclass(frozen=True)
class ChosenImage:
    image: Image
    file: str
    why: str  # what the model made of it, where that had a say


def explain(
    probabilities: NDArray[np.floating], rows: NDArray[np.intp], names: Sequence[str]
) -> list[str]:
    """Say why `addl` picked these rows of the (N, A) probabilities: the doubts it weighed most."""
    shares = probabilities.mean(axis=0, dtype=np.float64)
    rare = (shares < RARE_UNDER) & (shares < shares.mean())
    picks, whys = probabilities[rows], []
    for chances, weights in zip(picks, doubt(picks) * scarcity(probabilities), strict=True):
        unsure = [
            f"{names[column]} ({percent(chances[column])}{', rare' if rare[column] else ''})"
            for column in np.argsort(-weights, kind="stable")
            if UNSURE_FROM <= chances[column] <= 1 - UNSURE_FROM
        ]
        whys.append(f"Unsure of {' and '.join(unsure[:MOST_NAMED])}" if unsure else FOR_VARIETY)
    return whys


def round_sizes(project: Project) -> dict[int, RoundSize]:
    """The size of each round, by its number, the latest first."""
    tally = select(Image.round, func.count()).group_by(Image.round).order_by(Image.round.desc())
    with project.read() as session:
        images = session.execute(tally).all()
        still_open = dict(session.execute(tally.where(Image.state == ImageState.OPEN)).all())
    return {number: RoundSize(size, still_open.get(number, 0)) for number, size in images if number}


def chosen(project: Project, number: int, page: int = 1) -> list[ChosenImage]:
    """A page of a round's images, in the order of the queue."""
    listing = select(Image, first_file_name()).where(Image.round == number)
    with project.read() as session:
        rows = session.execute(
            listing.order_by(Image.position).offset((page - 1) * PAGE).limit(PAGE)
        ).all()
        whys = _explain_picks(project, session, number, [image.id for image, _ in rows])
    return [ChosenImage(image, file, whys.get(image.id, "")) for image, file in rows]


def _explain_picks(
    project: Project, session: Session, number: int, image_ids: Sequence[int]
) -> Mapping[int, str]:
    """Explain the selector's picks among these images, by id.

    It asks the model that chose the round, since a later one has learnt these very images.
    """
    model = session.scalar(select(TrainedModel).join(Round).where(Round.number == number))
    if model is None:
        return {}
    # A retrain that can open nothing takes over the last round, which it did not choose.
    chosen_earlier = exists().where(Rating.image_id == Image.id, Rating.at < model.at)
    picks = select(Image.id).where(Image.id.in_(image_ids), Image.reason == "addl", is_showable())
    if not (picked := session.scalars(picks.where(~chosen_earlier)).all()):
        return {}
    try:
        predictions = Predictions.load(project, model)
    except DamagedModelError:  # an old model's folder may have been cleared away
        return {}
    name_of = {each.id: each.name for each in load_attributes(session, retired_too=True)}
    names = [name_of[each] for each in predictions.attribute_ids.tolist()]
    rows = np.flatnonzero(np.isin(predictions.image_ids, picked))
    whys = explain(predictions.probabilities, rows, names)
    return dict(zip(predictions.image_ids[rows].tolist(), whys, strict=True))
