"""Which image of a set of near-duplicates to keep, and which can go.

The best copy is the one with the most pixels, unless it is unusable or its original is lost. It
need not be the set's leader, which is only the first that was imported.
"""

from collections.abc import Set

from sqlalchemy import Subquery, exists, func, select
from sqlalchemy.orm import aliased

from annotator.crowd.transactions import read_labels
from annotator.project import Project
from db.tables import Consensus, Event, Image, LinkedOriginal, Rating
from db.vocabulary import EventKind, ImageState, Source

_LEADER = func.coalesce(Image.near_duplicate_of, Image.id)
_FOLLOWER = aliased(Image)
_IN_A_SET = Image.near_duplicate_of.is_not(None) | Image.id.in_(
    select(_FOLLOWER.near_duplicate_of).where(_FOLLOWER.near_duplicate_of.is_not(None))
)
_BEST_FIRST = (
    exists().where(LinkedOriginal.image_id == Image.id, LinkedOriginal.fault.is_not(None)),
    Image.state == ImageState.UNUSABLE,
    (Image.width * Image.height).desc(),
    Image.ratings_given.desc(),
    ~exists().where(Consensus.image_id == Image.id, Consensus.label.is_not(None)),
    Image.id,
)


def best_of_set(project: Project, leader_id: int) -> int | None:
    """The id of the set's best copy, or None if the set is gone."""
    members = select(Image.id).where(
        (Image.id == leader_id) | (Image.near_duplicate_of == leader_id)
    )
    with read_labels(project) as session:
        return session.scalar(members.order_by(*_BEST_FIRST).limit(1))


def lesser_copies(project: Project, *, with_ratings: bool = False) -> set[int]:
    """The ids of the images that can go, so that every set keeps its best copy.

    Unless `with_ratings`, those with people's work stay too: a rating, an admin's decision, or an
    imported label that the best copy does not share.
    """
    members = _members()
    lesser = select(members.c.id).where(members.c.id != members.c.best)
    if not with_ratings:
        best = aliased(Consensus)
        shared = exists().where(
            best.image_id == members.c.best,
            best.attribute_id == Consensus.attribute_id,
            best.label == Consensus.label,
        )
        imported = Consensus.image_id == members.c.id, Consensus.source == Source.IMPORTED
        lesser = lesser.where(
            ~exists().where(Rating.image_id == members.c.id),
            ~exists().where(Event.image_id == members.c.id, Event.kind == EventKind.DECIDED),
            ~exists().where(*imported, ~shared.correlate(members, Consensus)),
        )
    with read_labels(project) as session:
        return set(session.scalars(lesser))


def still_in_sets(project: Project, image_ids: Set[int]) -> set[int]:
    """The given images that the project still has, and that still have a near-duplicate."""
    with project.read() as session:
        return {
            each for each in session.scalars(select(Image.id).where(_IN_A_SET)) if each in image_ids
        }


def _members() -> Subquery:
    """Every image of a set, as `id`, with its set's best copy as `best`."""
    best = func.first_value(Image.id).over(partition_by=_LEADER, order_by=_BEST_FIRST)
    return select(Image.id, best.label("best")).where(_IN_A_SET).subquery()
