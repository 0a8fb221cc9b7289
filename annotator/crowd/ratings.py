"""Storing what raters answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, delete, exists, insert, select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import rounds, rules, state, studies
from annotator.crowd.eligibility import has_event, has_passed, has_rated
from annotator.crowd.history import load_history
from annotator.errors import FivefoldError
from annotator.project import Project
from db.parameters import IMAGE, NOW, RATER
from db.tables import Attribute, Event, Image, Lease, Rating, Strength, User
from db.vocabulary import EventKind, ImageState, Stage

MAX_REASON_LENGTH = 200

_OWN_LEASE = (Lease.user_id == RATER) & (Lease.image_id == IMAGE)
_ACQUAINTANCE = select(
    exists().where(Rating.key == bindparam("key")).label("saved_before"),
    exists().where(_OWN_LEASE).label("leased"),
    has_rated(RATER).label("rated"),
    has_passed(RATER).label("passed"),
    has_event(RATER, EventKind.SPREAD_SEEN).label("seen_spread"),
).where(Image.id == IMAGE)
_RELEASE = delete(Lease).where(_OWN_LEASE)
_NOTE_ACTIVITY = update(User).where(User.id == RATER).values(last_rated_at=NOW)
_EVERY_ATTRIBUTE = select(Attribute.id)
_ADD_RATINGS = insert(Rating).returning(Rating.id, sort_by_parameter_order=True)
_ADD_STRENGTHS = insert(Strength)
_NOT_YOURS = "This image was not handed to you."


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
    session.flush()
    connection = session.connection()
    rows = [{k: v for k, v in vars(rating).items() if k != "millionths"} for rating in ratings]
    strengths = [
        {"rating_id": rating_id, "attribute_id": attribute_id, "millionths": millionths}
        for rating_id, rating in zip(connection.scalars(_ADD_RATINGS, rows), ratings, strict=True)
        for attribute_id, millionths in rating.millionths.items()
    ]
    connection.execute(_ADD_STRENGTHS, strengths)
    if ImageState.POOL in state.refresh(session, {r.image_id for r in ratings}).values():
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
    with project.write() as session:
        rate_in(session, rater, image_id, strengths, key=key, seconds=seconds)


def rate_in(
    session: Session,
    rater: User,
    image_id: int,
    strengths: Mapping[int, float],
    *,
    key: str | None = None,
    seconds: float | None = None,
) -> None:
    """Save a blind rating, or a change to one. A `key` that was saved before changes nothing.

    An answer may have waited in an outbox while attributes came and went, so it counts for
    whichever it has. A refusal comes before anything is written.
    """
    key, now = key and f"{rater.id}:{key}", clock.now()
    own = {"rater": rater.id, "image": image_id}
    known = session.connection().execute(_ACQUAINTANCE, own | {"key": key}).first()
    if known and known.saved_before:
        return
    millionths = rules.checked_millionths(strengths)
    if not millionths or not millionths.keys() <= set(
        session.connection().scalars(_EVERY_ATTRIBUTE)
    ):
        raise FivefoldError("A rating needs strengths for the project's attributes.")
    if not known or not (known.leased or known.rated):
        raise FivefoldError("You had already skipped it." if known and known.passed else _NOT_YOURS)
    if not known.leased and (share := studies.share_of(session, rater)):
        # Anyone with a study's link can claim an ID, and must not rewrite its earlier work.
        theirs = select(Rating.id).filter_by(user_id=rater.id, image_id=image_id)
        if not session.scalar(theirs.where(Rating.at >= share.joined_at).limit(1)):
            raise FivefoldError(_NOT_YOURS)
    if known.seen_spread:
        _require_blind(session, rater, image_id, millionths)

    session.connection().execute(_RELEASE, own)
    session.connection().execute(_NOTE_ACTIVITY, {"rater": rater.id, "now": now})
    store(session, [NewRating(image_id, rater.id, millionths, at=now, seconds=seconds, key=key)])


def skip(project: Project, rater: User, image_id: int, unusable: str | None = None) -> None:
    with project.write() as session:
        skip_in(session, rater, image_id, unusable)


def skip_in(session: Session, rater: User, image_id: int, unusable: str | None = None) -> None:
    """The rater never gets this image again. `unusable` is their reason why nobody should.

    Doing it twice, or after rating in another tab, changes nothing.
    """
    reason = None if unusable is None else unusable.strip()
    if reason is not None and not 0 < len(reason) <= MAX_REASON_LENGTH:
        raise FivefoldError(f"Give a reason, of {MAX_REASON_LENGTH} characters at most.")
    own = {"rater": rater.id, "image": image_id}
    known = session.connection().execute(_ACQUAINTANCE, own | {"key": None}).first()
    if not known or not (known.leased or known.rated or known.passed):
        raise FivefoldError(_NOT_YOURS)
    if known.leased:
        session.connection().execute(_RELEASE, own)
        kind = EventKind.REPORTED_UNUSABLE if reason else EventKind.SKIPPED
        state.record(session, [Event(kind=kind, image_id=image_id, user_id=rater.id, text=reason)])


def _require_blind(
    session: Session, rater: User, image_id: int, millionths: dict[int, int]
) -> None:
    history = load_history(session, image_id)
    for attribute_id, value in millionths.items():
        past = history.attributes[attribute_id]
        if rater.id in past.spread_seen_by and past.blind.get(rater.id) != value:
            raise FivefoldError(
                "You have seen the other ratings of this image, so a blind rating is no longer "
                "possible. If it is under discussion, you can revise yours there."
            )
