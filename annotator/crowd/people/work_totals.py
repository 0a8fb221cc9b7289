"""Each person's totals at the desk: ratings and strengths given, images skipped, and time spent.

People are paid by these, so the totals outlive the removal of an image.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass

from sqlalchemy import BigInteger, ColumnElement, case, cast, func, select, true
from sqlalchemy.orm import Session

from annotator.crowd.record import visits
from annotator.crowd.record.eligibility import is_active_skip_or_report
from db.tables import Event, Rating, RemovedWork
from db.vocabulary import Stage

# An image that stayed on the screen for longer was not being looked at.
MAX_SECONDS = 120

WorkerId = tuple[int, int | None]  # a user's id and, for a paid rater, their participation's


@dataclass
class WorkTotals:
    """One person's totals, in one participation if they are paid."""

    rated: int = 0  # visits: an image counts again when it asks them for other attributes
    passed: int = 0  # images that were skipped or reported, unless that was undone
    milliseconds: int = 0  # whole, so that a sum is the same in any order
    strengths: int | None = 0  # changes aside. None if a removal did not keep their number


def count_work(session: Session, user_id: int | None = None) -> defaultdict[WorkerId, WorkTotals]:
    """Total one person's work or everyone's, including that on images since removed."""

    def theirs(table: type[Rating | Event | RemovedWork]) -> ColumnElement[bool]:
        return true() if user_id is None else table.user_id == user_id

    totals = _on_record(session, theirs(Rating), theirs(Event))
    for removed in session.scalars(select(RemovedWork).where(theirs(RemovedWork))):
        work = totals[removed.user_id, removed.participation_id]
        work.rated += removed.rated
        work.passed += removed.passed
        work.milliseconds += removed.milliseconds
        if work.strengths is not None:
            work.strengths = (
                None if removed.strengths is None else work.strengths + removed.strengths
            )
    return totals


def keep_work_on(session: Session, image_ids: Collection[int]) -> None:
    """Store each person's totals for these images, before their ratings and events are deleted."""
    totals = _on_record(session, Rating.image_id.in_(image_ids), Event.image_id.in_(image_ids))
    session.add_all(
        RemovedWork(user_id=user_id, participation_id=participation_id, **asdict(work))
        for (user_id, participation_id), work in totals.items()
    )


def _on_record(
    session: Session, ratings: ColumnElement[bool], events: ColumnElement[bool]
) -> defaultdict[WorkerId, WorkTotals]:
    totals = defaultdict[WorkerId, WorkTotals](WorkTotals)
    totals.update(_rated(session, ratings))
    who = Event.user_id, Event.participation_id
    passes = select(*who, func.count()).where(events, is_active_skip_or_report()).group_by(*who)
    for user_id, participation_id, count in session.execute(passes):
        assert user_id is not None
        totals[user_id, participation_id].passed = count
    return totals


def _rated(session: Session, ratings: ColumnElement[bool]) -> Iterator[tuple[WorkerId, WorkTotals]]:
    given = (
        select(Rating.user_id, Rating.participation_id, Rating.seconds)
        .add_columns(visits.visit_id(apart=True).label("visit"))
        .add_columns(visits.new_strengths(apart=True).label("strengths"))
        .where(ratings, Rating.stage == Stage.BLIND, ~Rating.imported)
        .subquery()
    )
    seconds = func.coalesce(func.sum(given.c.seconds), 0)
    capped = case((seconds > MAX_SECONDS, MAX_SECONDS), else_=seconds)
    each = (
        select(given.c.user_id, given.c.participation_id)
        .add_columns(cast(func.round(capped * 1000), BigInteger).label("milliseconds"))
        .add_columns(func.sum(given.c.strengths).label("strengths"))
        .group_by(given.c.user_id, given.c.participation_id, given.c.visit)
        .subquery()
    )
    who = each.c.user_id, each.c.participation_id
    sums = select(*who, func.count(), func.sum(each.c.milliseconds), func.sum(each.c.strengths))
    for user, participation, count, spent, strengths in session.execute(sums.group_by(*who)):
        yield (user, participation), WorkTotals(count, 0, int(spent), int(strengths))
