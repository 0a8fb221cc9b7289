"""Storing what raters answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.attributes import load_attributes
from annotator.crowd import rounds, rules, state
from annotator.crowd.history import load_history
from annotator.errors import FivefoldError
from annotator.project import Project
from db.tables import Event, Image, Lease, Rating, Strength, User
from db.vocabulary import EventKind, ImageState, Stage


@dataclass(frozen=True)
class NewRating:
    image_id: int
    user_id: int
    millionths: Mapping[int, int]  # by attribute id
    stage: Stage = Stage.BLIND
    at: datetime | None = None
    seconds: float | None = None
    key: str | None = None
    imported: bool = False


def store(session: Session, ratings: Sequence[NewRating]) -> None:
    """Add ratings to the record, a few thousand at most, and bring their images up to date."""
    if not ratings:
        return
    rows = [
        {name: value for name, value in vars(rating).items() if name != "millionths"}
        for rating in ratings
    ]
    adding = insert(Rating).returning(Rating.id, sort_by_parameter_order=True)
    ids = session.scalars(adding.execution_options(render_nulls=True), rows).all()
    strengths = [
        {"rating_id": rating_id, "attribute_id": attribute_id, "millionths": millionths}
        for rating_id, rating in zip(ids, ratings, strict=True)
        for attribute_id, millionths in rating.millionths.items()
    ]
    session.execute(insert(Strength), strengths)

    image_ids = {rating.image_id for rating in ratings}
    state.refresh(session, image_ids)
    if ImageState.POOL in set(session.scalars(select(Image.state).where(Image.id.in_(image_ids)))):
        rounds.open_started(session)


def rate(
    project: Project,
    rater: User,
    image_id: int,
    strengths: Mapping[int, float],
    *,
    key: str | None = None,
    seconds: float | None = None,
) -> None:
    """Save a blind rating, or a change to one. A `key` that was saved before changes nothing."""
    key = key and f"{rater.id}:{key}"
    with project.write() as session:
        if key and session.scalar(select(Rating.id).where(Rating.key == key)):
            return
        if strengths.keys() != {attribute.id for attribute in load_attributes(session)}:
            raise FivefoldError("A rating needs a strength for every attribute.")
        millionths = checked_millionths(strengths)
        history = load_history(session, image_id)
        if not _release(session, rater, image_id) and rater.id not in history.raters:
            raise FivefoldError("This image was not handed to you.")
        if rater.id in history.spread_seen_by:
            raise FivefoldError(
                "You have seen the other ratings of this image, so a blind rating is no longer "
                "possible. If it is under discussion, you can revise yours there."
            )
        now = clock.now()
        session.execute(update(User).where(User.id == rater.id).values(last_rated_at=now))
        rating = NewRating(image_id, rater.id, millionths, at=now, seconds=seconds, key=key)
        store(session, [rating])


def skip(project: Project, rater: User, image_id: int) -> None:
    """The rater never gets this image again. Skipping twice, or after rating, changes nothing."""
    with project.write() as session:
        held = _release(session, rater, image_id)
        if rater.id in load_history(session, image_id).seen_by:
            return
        if not held:
            raise FivefoldError("This image was not handed to you.")
        session.add(
            Event(kind=EventKind.SKIPPED, at=clock.now(), image_id=image_id, user_id=rater.id)
        )


def checked_millionths(strengths: Mapping[int, float]) -> dict[int, int]:
    for strength in strengths.values():
        if not 0 <= strength <= 1:
            raise FivefoldError(f"Strengths run from 0 to 1, so {strength} is not one.")
    return {key: rules.to_millionths(strength) for key, strength in strengths.items()}


def _release(session: Session, rater: User, image_id: int) -> bool:
    """End the rater's lease, expired or not; False if there was none."""
    lease = delete(Lease).where(Lease.user_id == rater.id, Lease.image_id == image_id)
    return session.scalar(lease.returning(Lease.image_id)) is not None
