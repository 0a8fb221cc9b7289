"""Keeps the stored state of images in step with the record, and moves disputes along."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.attributes import load_attributes
from annotator.crowd.consensus import Outcome, resolve
from annotator.crowd.history import History, load_histories
from annotator.project import Project
from annotator.settings import load_settings
from db.batches import batches
from db.tables import Consensus, Event, Image, User
from db.vocabulary import EventKind, Source, Standing

EXTRA_RATERS = 2
RECENTLY = timedelta(days=1)


def refresh(session: Session, image_ids: Iterable[int]) -> None:
    """Call this in the transaction that adds a rating, a label or an event to these images."""
    settings, now = load_settings(session), clock.now()
    attribute_ids = [attribute.id for attribute in load_attributes(session)]
    team = _Team(session, now)
    for batch in batches(image_ids):
        histories = load_histories(session, batch)
        rows = []
        for image in session.scalars(select(Image).where(Image.id.in_(batch))).all():
            history, queued = histories[image.id], image.round is not None
            outcome = resolve(history, attribute_ids, settings, queued, now)
            while events := _next_steps(history, outcome, team):
                for event in events:
                    event.image_id, event.at = image.id, now
                    session.add(event)
                    history.apply(event)
                outcome = resolve(history, attribute_ids, settings, queued, now)
            image.state, image.due_at = outcome.state, outcome.due_at
            image.raters, image.ratings_needed = len(history.raters), outcome.ratings_needed
            rows += [
                {"image_id": image.id, "attribute_id": attribute_id, **vars(verdict)}
                for attribute_id, verdict in outcome.verdicts.items()
                if verdict.raters or verdict.standing is Standing.SETTLED
            ]
        session.execute(delete(Consensus).where(Consensus.image_id.in_(batch)))
        if rows:
            session.execute(insert(Consensus).execution_options(render_nulls=True), rows)
        session.flush()


def meet_deadlines(project: Project) -> None:
    """Move on the disputes that have waited long enough. Call it before reading any state."""
    overdue = select(Image.id).where(Image.due_at <= clock.now())
    with project.read() as session:
        if session.scalar(overdue.limit(1)) is None:
            return
    with project.write() as session:
        refresh(session, session.scalars(overdue).all())


class _Team:
    """Who is at hand. Most refreshes meet no dispute and never need to ask."""

    def __init__(self, session: Session, now: datetime) -> None:
        self._session, self._now = session, now

    @cached_property
    def reachable(self) -> set[int]:
        return set(self._session.scalars(select(User.id).where(User.link_hash.is_not(None))))

    @cached_property
    def active(self) -> set[int]:
        recent = select(User.id).where(User.last_rated_at > self._now - RECENTLY)
        return self.reachable.intersection(self._session.scalars(recent))


def _next_steps(history: History, outcome: Outcome, team: _Team) -> Sequence[Event]:
    """The steps of a dispute that depend on who is at hand, and so have to go on record."""
    if history.set_aside:
        return []
    in_discussion = {
        attribute_id: history.attributes[attribute_id]
        for attribute_id, verdict in outcome.verdicts.items()
        if verdict.standing is Standing.DISCUSSION
    }
    new = [key for key, past in in_discussion.items() if past.discussion_opened_at is None]
    undiscussed = any(v.source is Source.UNDISCUSSED for v in outcome.verdicts.values())
    if (new or undiscussed) and history.extra_raters is None:
        fresh_eyes = min(EXTRA_RATERS, len(team.active - history.seen_by))
        target = len(history.raters) + fresh_eyes
        return [Event(kind=EventKind.EXTRA_RATERS_ASKED, value=target)]
    if new:
        return [Event(kind=EventKind.DISCUSSION_OPENED, attribute_id=key) for key in new]
    return [
        Event(kind=EventKind.JUDGED, attribute_id=key)
        for key, past in in_discussion.items()
        if not team.reachable & (past.blind.keys() - past.revised.keys())
    ]
