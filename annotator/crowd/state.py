"""Keeps the stored state of images in step with the record, and moves disputes along."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import ColumnElement, delete, insert, select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.attributes import load_attribute_ids
from annotator.crowd.audits.record import check_acceptance
from annotator.crowd.consensus import Outcome, Verdict, is_running, resolve
from annotator.crowd.eligibility import is_enrolled
from annotator.crowd.history import AttributeHistory, History, load_histories
from annotator.project import Project
from annotator.settings import load_settings
from db.batches import batches
from db.parameters import IMAGE, IMAGES, NOW
from db.tables import Consensus, Event, Image, User
from db.vocabulary import EventKind, ImageState, Source, Standing

EXTRA_RATERS = 2
RECENTLY = timedelta(days=1)

_QUEUED = select(Image.id, Image.round.is_not(None)).where(Image.id.in_(IMAGES))
_STORE_IMAGE = update(Image).where(Image.id == IMAGE)
_CLEAR_CONSENSUS = delete(Consensus).where(Consensus.image_id.in_(IMAGES))
_STORE_CONSENSUS = insert(Consensus)
_OVERDUE = select(Image.id).where(Image.due_at <= NOW)


def refresh(session: Session, image_ids: Iterable[int]) -> dict[int, ImageState]:
    """Call this in the transaction that adds a rating, a label or an event to these images.

    Returns their states. Rows of theirs that the session has loaded are stale afterwards.
    """
    settings, attribute_ids, now = load_settings(session), load_attribute_ids(session), clock.now()
    team, connection, states = _Team(session, now), session.connection(), {}
    audited = False
    for batch in batches(image_ids):
        histories = load_histories(session, batch)
        audited |= any(history.backs_labels for history in histories.values())
        images, cells = [], []
        for image_id, queued in connection.execute(_QUEUED, {"images": batch}).all():
            history = histories[image_id]
            outcome = resolve(history, attribute_ids, settings, queued, now)
            while events := _next_steps(history, outcome, team, now):
                for event in events:
                    event.image_id, event.at = image_id, now
                    session.add(event)
                    history.apply(event)
                outcome = resolve(history, attribute_ids, settings, queued, now)
            states[image_id] = outcome.state
            images.append(
                {
                    "image": image_id,
                    "state": outcome.state,
                    "raters": len(history.raters),
                    "ratings_given": history.ratings_given,
                    "ratings_needed": outcome.ratings_needed,
                    "due_at": outcome.due_at,
                }
            )
            if queued or any(v.raters or v.source for v in outcome.verdicts.values()):
                cells += _cells(image_id, history, outcome)
        connection.execute(_STORE_IMAGE, images)
        connection.execute(_CLEAR_CONSENSUS, {"images": batch})
        if cells:
            connection.execute(_STORE_CONSENSUS, cells)
    if audited:
        check_acceptance(session)
    session.flush()
    return states


def record(session: Session, events: Sequence[Event]) -> dict[int, ImageState]:
    """Add events about images, dated now, and refresh those images."""
    now = clock.now()
    for event in events:
        event.at = now
    session.add_all(events)
    return refresh(session, {event.image_id for event in events if event.image_id})


def refresh_touched(session: Session, *conditions: ColumnElement[bool]) -> None:
    """Judge again every image that has ratings or labels, or is in the queue."""
    touched = (Image.state != ImageState.POOL) | (Image.ratings_given > 0)
    touched |= Image.id.in_(select(Consensus.image_id))
    refresh(session, session.scalars(select(Image.id).where(touched, *conditions)).all())


def refresh_disputed(session: Session) -> None:
    """Call this when somebody leaves, as disputes may have waited for them."""
    disputed = select(Image.id).where(Image.state == ImageState.DISPUTED)
    refresh(session, session.scalars(disputed).all())


def refresh_overdue(session: Session) -> None:
    if overdue := session.connection().scalars(_OVERDUE, {"now": clock.now()}).all():
        refresh(session, overdue)


def meet_deadlines(project: Project) -> None:
    """Move on the disputes that have waited long enough. Call it before reading any state."""
    with project.read() as session:
        if session.scalars(_OVERDUE, {"now": clock.now()}).first() is None:
            return
    with project.write() as session:
        refresh_overdue(session)


def _cells(image_id: int, history: History, outcome: Outcome) -> list[dict[str, object]]:
    cells: list[dict[str, object]] = []
    for attribute_id, verdict in outcome.verdicts.items():
        talk = history.attributes[attribute_id].discussion
        key = {"image_id": image_id, "attribute_id": attribute_id}
        cells.append(vars(verdict) | key | {"discussion_opened_at": talk and talk.opened_at})
    return cells


class _Team:
    """Who is at hand. Most refreshes meet no dispute and never need to ask."""

    def __init__(self, session: Session, now: datetime) -> None:
        self._session, self._now = session, now

    @cached_property
    def reachable(self) -> set[int]:
        linked = select(User.id).where(User.link_hash.is_not(None), ~User.excluded)
        return set(self._session.scalars(linked))

    @cached_property
    def active(self) -> set[int]:
        """Paid raters never discuss, but they are as good as any for an extra rating."""
        recent = select(User.id).where(User.last_rated_at > self._now - RECENTLY, ~User.excluded)
        return set(self._session.scalars(recent.where(User.link_hash.is_not(None) | is_enrolled())))

    def fresh_eyes(self, history: History, past: AttributeHistory) -> int:
        return len(self.active - past.rated_by - past.spread_seen_by - history.passed_by)


def _next_steps(history: History, outcome: Outcome, team: _Team, now: datetime) -> list[Event]:
    """The steps of a dispute that depend on who is at hand, and so have to go on record."""
    attributes = [
        (key, history.attributes[key], verdict)
        for key, verdict in outcome.verdicts.items()
        if history.attributes[key].decision is None
    ]
    if outcome.state is ImageState.UNUSABLE:  # nobody can answer, so no time may run
        return [_lapse(key) for key, past, _ in attributes if is_running(past, now)]

    def ask(key: int, past: AttributeHistory, more: int) -> Event:
        target = len(past.current) + more
        return Event(kind=EventKind.EXTRA_RATERS_ASKED, attribute_id=key, value=target)

    if any(_is_new_dispute(past, v) and not past.extra_raters for _, past, v in attributes):
        # Extra raters rate the whole image, so this is the one turn of all its attributes.
        return [
            ask(key, past, min(EXTRA_RATERS, team.fresh_eyes(history, past)))
            for key, past, verdict in attributes
            if not past.extra_raters and verdict.raters and verdict.standing is not Standing.RATING
        ]

    events = []
    for key, past, verdict in attributes:
        if verdict.standing is Standing.EXTRA_RATERS:
            if not team.fresh_eyes(history, past):
                events.append(ask(key, past, 0))
        elif verdict.standing is Standing.DISCUSSION:
            if past.discussion is None:
                events.append(Event(kind=EventKind.DISCUSSION_OPENED, attribute_id=key))
            elif not team.reachable & (past.blind.keys() - past.answered):
                events.append(Event(kind=EventKind.JUDGED, attribute_id=key))
        elif is_running(past, now) or (
            verdict.standing is Standing.NEEDS_DECISION and team.reachable & past.unheard
        ):
            events.append(_lapse(key))
    return events


def _lapse(attribute_id: int) -> Event:
    return Event(kind=EventKind.DISPUTE_LAPSED, attribute_id=attribute_id)


def _is_new_dispute(past: AttributeHistory, verdict: Verdict) -> bool:
    failing = verdict.standing is Standing.DISCUSSION or verdict.source is Source.UNDISCUSSED
    return failing and past.discussion is None
