"""Moving a dispute on: asking extra raters, and opening or ending a discussion.

These steps depend on who is available at the time, so each is recorded as an event.
"""

from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd.record.derived_state import (
    ResolvedAttribute,
    ResolvedImage,
    discussion_is_running,
)
from annotator.crowd.record.eligibility import is_enrolled
from annotator.crowd.record.history import AttributeHistory, History
from db.tables import Event, User
from db.vocabulary import AttributeStatus, EventKind, ImageState, Source

EXTRA_RATERS = 2
ACTIVE_WITHIN = timedelta(days=1)


class AvailableRaters:
    """The raters who are available now. They are loaded lazily, as most images have no dispute."""

    def __init__(self, session: Session, now: datetime) -> None:
        self._session, self._now = session, now

    @cached_property
    def reachable(self) -> set[int]:
        """The people who can take part in a discussion: they have a link and are not excluded."""
        linked = select(User.id).where(User.link_hash.is_not(None), ~User.excluded)
        return set(self._session.scalars(linked))

    @cached_property
    def active(self) -> set[int]:
        """The people who have rated recently. Paid raters count, though they never discuss."""
        recent = select(User.id).where(
            User.last_rated_at > self._now - ACTIVE_WITHIN, ~User.excluded
        )
        return set(self._session.scalars(recent.where(User.link_hash.is_not(None) | is_enrolled())))

    def count_blind(self, history: History, attribute: AttributeHistory) -> int:
        """How many active raters could still rate this attribute blind."""
        barred = attribute.rated_by | attribute.spread_seen_by | history.skipped_or_reported_by
        return len(self.active - barred)


def next_steps(
    history: History, resolved: ResolvedImage, available: AvailableRaters, now: datetime
) -> list[Event]:
    """The events that are due, without their image and time. Call again after applying them."""
    attributes = [
        (attribute_id, history.attributes[attribute_id], result)
        for attribute_id, result in resolved.attributes.items()
        if history.attributes[attribute_id].decision is None
    ]
    if resolved.state is ImageState.UNUSABLE:  # nobody can answer, so no time may run
        return [
            _lapse_event(attribute_id)
            for attribute_id, attribute, _ in attributes
            if discussion_is_running(attribute, now)
        ]

    def ask_extra_raters(attribute_id: int, attribute: AttributeHistory, more: int) -> Event:
        target = len(attribute.current) + more
        return Event(kind=EventKind.EXTRA_RATERS_ASKED, attribute_id=attribute_id, value=target)

    if any(
        _is_new_dispute(attribute, result) and not attribute.extra_raters
        for _, attribute, result in attributes
    ):
        # Extra raters rate the whole image, so they are asked once, for all its attributes.
        return [
            ask_extra_raters(
                attribute_id,
                attribute,
                min(EXTRA_RATERS, available.count_blind(history, attribute)),
            )
            for attribute_id, attribute, result in attributes
            if not attribute.extra_raters
            and result.raters
            and result.status is not AttributeStatus.RATING
        ]

    events = []
    for attribute_id, attribute, result in attributes:
        if result.status is AttributeStatus.EXTRA_RATERS:
            if not available.count_blind(history, attribute):
                events.append(ask_extra_raters(attribute_id, attribute, 0))
        elif result.status is AttributeStatus.DISCUSSION:
            if attribute.discussion is None:
                events.append(Event(kind=EventKind.DISCUSSION_OPENED, attribute_id=attribute_id))
            elif not available.reachable & (attribute.blind.keys() - attribute.answered):
                events.append(Event(kind=EventKind.JUDGED, attribute_id=attribute_id))
        elif discussion_is_running(attribute, now) or (
            result.status is AttributeStatus.NEEDS_DECISION
            and available.reachable & attribute.unheard
        ):
            events.append(_lapse_event(attribute_id))
    return events


def _lapse_event(attribute_id: int) -> Event:
    return Event(kind=EventKind.DISPUTE_LAPSED, attribute_id=attribute_id)


def _is_new_dispute(attribute: AttributeHistory, result: ResolvedAttribute) -> bool:
    failing = result.status is AttributeStatus.DISCUSSION or result.source is Source.UNDISCUSSED
    return failing and attribute.discussion is None
