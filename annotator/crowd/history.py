"""Everything on record about an image, gathered from its ratings, imported labels and events."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from db.tables import Event, ImportedLabel, Rating, Strength
from db.vocabulary import EventKind, Stage


class Imported(NamedTuple):
    label: bool
    millionths: int | None


class ExtraRaters(NamedTuple):
    asked_at: datetime
    target: int  # raters in all


@dataclass
class AttributeHistory:
    # Each rater's latest strength at that stage, by user id, in the order in which they came.
    blind: dict[int, int] = field(default_factory=dict)
    revised: dict[int, int] = field(default_factory=dict)
    imported: Imported | None = None
    discussion_opened_at: datetime | None = None
    judged: bool = False
    decision: bool | None = None

    @property
    def current(self) -> dict[int, int]:
        return self.blind | self.revised


@dataclass
class History:
    attributes: defaultdict[int, AttributeHistory] = field(
        default_factory=lambda: defaultdict(AttributeHistory)
    )
    raters: set[int] = field(default_factory=set)
    skipped_by: set[int] = field(default_factory=set)
    spread_seen_by: set[int] = field(default_factory=set)
    extra_raters: ExtraRaters | None = None
    settled_early: bool = False
    set_aside: bool = False

    @property
    def seen_by(self) -> set[int]:
        """Those who can no longer give the image a first, blind rating."""
        return self.raters | self.skipped_by | self.spread_seen_by

    def apply(self, event: Event) -> None:
        match event:
            case Event(kind=EventKind.SKIPPED, user_id=int(user)):
                self.skipped_by.add(user)
            case Event(kind=EventKind.SPREAD_SEEN, user_id=int(user)):
                self.spread_seen_by.add(user)
            case Event(kind=EventKind.EXTRA_RATERS_ASKED, value=int(target)):
                self.extra_raters = ExtraRaters(event.at, target)
            case Event(kind=EventKind.DISCUSSION_OPENED, attribute_id=int(attribute)):
                self.attributes[attribute].discussion_opened_at = event.at
            case Event(kind=EventKind.JUDGED, attribute_id=int(attribute)):
                self.attributes[attribute].judged = True
            case Event(kind=EventKind.DECIDED, attribute_id=int(attribute)):
                self.attributes[attribute].decision = bool(event.value)
            case Event(kind=EventKind.SETTLED_EARLY):
                self.settled_early = True
            case Event(kind=EventKind.SET_ASIDE | EventKind.RESTORED):
                self.set_aside = event.kind is EventKind.SET_ASIDE


def load_histories(session: Session, image_ids: Collection[int]) -> dict[int, History]:
    """The history of each image. Ask for a few thousand at most."""
    histories = {image_id: History() for image_id in image_ids}

    strengths = (
        select(
            Rating.image_id,
            Rating.user_id,
            Rating.stage,
            Strength.attribute_id,
            Strength.millionths,
        )
        .join(Strength)
        .where(Rating.image_id.in_(image_ids))
        .order_by(Rating.id)
    )
    for image_id, user_id, stage, attribute_id, millionths in session.execute(strengths):
        histories[image_id].raters.add(user_id)
        past = histories[image_id].attributes[attribute_id]
        (past.blind if stage is Stage.BLIND else past.revised)[user_id] = millionths

    labels = select(ImportedLabel).where(ImportedLabel.image_id.in_(image_ids))
    for row in session.scalars(labels.order_by(ImportedLabel.id)):
        imported = None if row.label is None else Imported(row.label, row.millionths)
        histories[row.image_id].attributes[row.attribute_id].imported = imported

    events = select(Event.image_id, Event).where(Event.image_id.in_(image_ids))
    for event_image_id, event in session.execute(events.order_by(Event.id)):
        assert event_image_id is not None
        histories[event_image_id].apply(event)
    return histories


def load_history(session: Session, image_id: int) -> History:
    return load_histories(session, [image_id])[image_id]
