"""Finding images by what is known about them, a page at a time.

Neither a result nor a filter gives away an attribute that is still being rated, so an admin who
also rates can browse and stay blind.
"""

import math
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotator.attributes import load_attribute_ids
from annotator.crowd import permissions, rules, state
from annotator.project import Project
from db.tables import Attribute, Consensus, Image, ImageName, Rating, Reference, User
from db.vocabulary import DISPUTED, ImageState, ReferenceUse, Source, Standing

PAGE_SIZE = 30  # fills the last row of a grid with two, three, five or six columns


class Label(NamedTuple):
    attribute_id: int
    value: bool


class StrengthRange(NamedTuple):
    """Both ends are included."""

    attribute_id: int
    low: float
    high: float


@dataclass(frozen=True)
class Search:
    """An image matches when it meets everything that is given."""

    state: ImageState | ReferenceUse | None = None
    label: Label | Literal["other"] | None = None
    strength: StrengthRange | None = None
    source: Source | None = None  # of any of its labels
    rater_id: int | None = None
    file: str = ""  # a part of any of its names


@dataclass(frozen=True)
class Tile:
    image: Image
    file: str
    use: ReferenceUse | None
    labels: list[str]  # the attributes that are settled as 1
    other: bool  # every attribute is settled as 0
    by_model: bool  # at least one of its labels is the model's


@dataclass(frozen=True)
class Page:
    tiles: list[Tile]
    number: int  # from 1
    pages: int
    matches: int


def find(project: Project, admin: User, search: Search, number: int = 1) -> Page:
    """One page of the matches, in the order of import. Past the end, that is the last page."""
    permissions.require_admin(admin)
    state.meet_deadlines(project)
    with project.read() as session:
        conditions = _conditions(session, search)
        matches = session.scalars(select(func.count(Image.id)).where(*conditions)).one()
        pages = max(1, math.ceil(matches / PAGE_SIZE))
        number = min(max(1, number), pages)
        ordered = select(Image.id).where(*conditions).order_by(Image.id)
        ids = session.scalars(ordered.offset((number - 1) * PAGE_SIZE).limit(PAGE_SIZE))
        return Page(_tiles(session, list(ids), search), number, pages, matches)


def matching_ids(project: Project, admin: User, search: Search) -> list[int]:
    permissions.require_admin(admin)
    with project.read() as session:
        query = select(Image.id).where(*_conditions(session, search)).order_by(Image.id)
        return list(session.scalars(query))


def _conditions(session: Session, search: Search) -> list[ColumnElement[bool]]:
    conditions = []
    match search.state:
        case ImageState():
            conditions.append(Image.state == search.state)
        case ReferenceUse():
            used = select(Reference.image_id).where(Reference.use == search.state)
            conditions.append(Image.id.in_(used))
    match search.label:
        case Label(attribute_id, value):
            conditions.append(
                _has_cell(Consensus.attribute_id == attribute_id, Consensus.label == value)
            )
        case "other":
            conditions.append(_is_other(session))
    if search.strength:
        conditions.append(_is_within(search.strength))
    if search.source:
        conditions.append(_has_cell(Consensus.source == search.source))
    if search.rater_id is not None:
        rated = select(Rating.image_id).where(Rating.user_id == search.rater_id)
        conditions.append(Image.id.in_(rated))
    if search.file.strip():
        conditions.append(Image.id.in_(select(ImageName.image_id).where(_is_named(search))))
    return conditions


def _has_cell(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return Image.id.in_(select(Consensus.image_id).where(*conditions))


def _is_other(session: Session) -> ColumnElement[bool]:
    """As in the dataset: an image that was spared an attribute is not known to be "other"."""
    zeros = select(func.count()).where(Consensus.image_id == Image.id, Consensus.label.is_(False))
    every = len(load_attribute_ids(session))
    return (Image.state == ImageState.FINISHED) & (zeros.scalar_subquery() == every)


def _is_within(wanted: StrengthRange) -> ColumnElement[bool]:
    # A slider's 0.30000000000000004 is meant to include a mean of 0.3.
    low, high = (rules.to_millionths(end) / rules.FULL for end in (wanted.low, wanted.high))
    return _has_cell(
        Consensus.attribute_id == wanted.attribute_id,
        Consensus.standing.in_([Standing.SETTLED, *DISPUTED]),
        Consensus.strength.between(low, high),
    )


def _is_named(search: Search) -> ColumnElement[bool]:
    part = unicodedata.normalize("NFC", search.file.strip())
    return ImageName.file.icontains(part, autoescape=True)


def _tiles(session: Session, image_ids: list[int], search: Search) -> list[Tile]:
    labels = defaultdict(list)
    present = (
        select(Consensus.image_id, Attribute.name)
        .join(Attribute)
        .where(Consensus.image_id.in_(image_ids), Consensus.label.is_(True))
        .order_by(Attribute.id)
    )
    for image_id, name in session.execute(present):
        labels[image_id].append(name)

    guessed = select(Consensus.image_id).where(Consensus.source == Source.MODEL)
    by_model = set(session.scalars(guessed.where(Consensus.image_id.in_(image_ids))))

    # Of an image's several names, show one that the admin was looking for.
    found_as = select(func.min(ImageName.file)).where(
        ImageName.image_id == Image.id, _is_named(search)
    )
    query = (
        select(Image, found_as.scalar_subquery(), Reference.use, _is_other(session))
        .outerjoin(Reference)
        .where(Image.id.in_(image_ids))
        .order_by(Image.id)
    )
    return [
        Tile(image, file, use, labels[image.id], other, image.id in by_model)
        for image, file, use, other in session.execute(query)
    ]
