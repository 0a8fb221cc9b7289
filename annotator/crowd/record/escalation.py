"""The steps of a dispute that depend on who is at hand, and so have to go on record."""

from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd.record.eligibility import is_enrolled
from annotator.crowd.record.history import AttributeHistory, History
from annotator.crowd.record.resolution import Outcome, Verdict, is_running
from db.tables import Event, User
from db.vocabulary import AttributeStatus, EventKind, ImageState, Source

EXTRA_RATERS = 2
RECENTLY = timedelta(days=1)


class Team:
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


def next_steps(history: History, outcome: Outcome, team: Team, now: datetime) -> list[Event]:
    """The events that are due, without their image and time. Ask again once they are applied."""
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
            if not past.extra_raters
            and verdict.raters
            and verdict.standing is not AttributeStatus.RATING
        ]

    events = []
    for key, past, verdict in attributes:
        if verdict.standing is AttributeStatus.EXTRA_RATERS:
            if not team.fresh_eyes(history, past):
                events.append(ask(key, past, 0))
        elif verdict.standing is AttributeStatus.DISCUSSION:
            if past.discussion is None:
                events.append(Event(kind=EventKind.DISCUSSION_OPENED, attribute_id=key))
            elif not team.reachable & (past.blind.keys() - past.answered):
                events.append(Event(kind=EventKind.JUDGED, attribute_id=key))
        elif is_running(past, now) or (
            verdict.standing is AttributeStatus.NEEDS_DECISION and team.reachable & past.unheard
        ):
            events.append(_lapse(key))
    return events


def _lapse(attribute_id: int) -> Event:
    return Event(kind=EventKind.DISPUTE_LAPSED, attribute_id=attribute_id)


def _is_new_dispute(past: AttributeHistory, verdict: Verdict) -> bool:
    failing = verdict.standing is AttributeStatus.DISCUSSION or verdict.source is Source.UNDISCUSSED
    return failing and past.discussion is None
