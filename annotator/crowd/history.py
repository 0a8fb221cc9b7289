"""Everything on record about an image: its ratings, imported labels, events and audits."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from annotator.crowd.audits.frozen import thaw
from db.parameters import IMAGES
from db.tables import Audit, AuditImage, Event, Image, ImportedLabel, Rating, Strength, User
from db.vocabulary import EventKind, Split, Stage


class Imported(NamedTuple):
    label: bool
    millionths: int | None


class ExtraRaters(NamedTuple):
    asked_at: datetime
    target: int  # raters in all


@dataclass
class Discussion:
    opened_at: datetime
    on_request: bool = False  # an admin reopened it, so it is held even if the check passes
    judged: bool = False


@dataclass
class AttributeHistory:
    # The latest strength of each rater who counts, by user id, in the order in which they came.
    blind: dict[int, int] = field(default_factory=dict)
    revised: dict[int, int] = field(default_factory=dict)
    joined_at: dict[int, datetime] = field(default_factory=dict)  # their first blind strength
    revised_at: dict[int, datetime] = field(default_factory=dict)
    rated_by: set[int] = field(default_factory=set)  # excluded raters too
    spread_seen_by: set[int] = field(default_factory=set)
    imported: Imported | None = None
    imported_at: datetime | None = None
    extra_raters: ExtraRaters | None = None
    discussion: Discussion | None = None
    decision: bool | None = None
    settled_early: bool = False
    waived: bool = False
    reopened: bool = False  # an admin has asked for the crowd's word
    model: int | None = None  # the strength, in millionths, of an accepted label of the model's

    @property
    def current(self) -> dict[int, int]:
        return self.blind | self.revised

    @property
    def answered(self) -> set[int]:
        """Those who have confirmed or revised since the discussion opened."""
        if self.discussion is None:
            return set()
        return {user for user, at in self.revised_at.items() if at >= self.discussion.opened_at}

    @property
    def unheard(self) -> set[int]:
        """Those who came after the discussion opened, and have had no say in it."""
        if self.discussion is None:
            return set()
        since = self.discussion.opened_at
        return {user for user, at in self.joined_at.items() if at > since} - self.answered

    def apply(self, event: Event) -> None:
        match event:
            case Event(kind=EventKind.SPREAD_SEEN, user_id=int(user)):
                self.spread_seen_by.add(user)
            case Event(kind=EventKind.EXTRA_RATERS_ASKED, value=int(target)):
                self.extra_raters = ExtraRaters(event.at, target)
            case Event(kind=EventKind.DISCUSSION_OPENED):
                self.discussion = Discussion(event.at)
            case Event(kind=EventKind.JUDGED) if self.discussion:
                self.discussion.judged = True
            case Event(kind=EventKind.DISPUTE_LAPSED):
                self.discussion = None
            case Event(kind=EventKind.DECIDED):
                self.decision = bool(event.value)
            case Event(kind=EventKind.SETTLED_EARLY):
                self.settled_early = True
            case Event(kind=EventKind.REOPENED):
                self.decision, self.settled_early, self.waived = None, False, False
                self.discussion, self.reopened = Discussion(event.at, on_request=True), True
                if self.imported_at and self.imported_at <= event.at:
                    self.imported = None
            case Event(kind=EventKind.WAIVED | EventKind.REQUIRED):
                self.waived = event.kind is EventKind.WAIVED


@dataclass
class History:
    attributes: defaultdict[int, AttributeHistory] = field(
        default_factory=lambda: defaultdict(AttributeHistory)
    )
    raters: set[int] = field(default_factory=set)  # whose ratings count
    ratings_given: int = 0  # by anyone, changes aside
    passed_by: set[int] = field(default_factory=set)  # who skipped it or reported it
    reported_by: set[int] = field(default_factory=set)  # as unusable, since it was last restored
    set_aside: bool = False
    backs_labels: bool = False  # it is in an audit's sample, before the accepted cut

    def apply(self, event: Event) -> None:
        match event:
            case Event(attribute_id=int(attribute)):
                self.attributes[attribute].apply(event)
            case Event(kind=EventKind.SKIPPED, user_id=int(user)):
                self.passed_by.add(user)
            case Event(kind=EventKind.REPORTED_UNUSABLE, user_id=int(user)):
                self.passed_by.add(user)
                self.reported_by.add(user)
            case Event(kind=EventKind.SET_ASIDE):
                self.set_aside = True
            case Event(kind=EventKind.RESTORED):
                self.set_aside, self.reported_by = False, set()


_STRENGTHS = (
    select(Rating.id, Rating.image_id, Rating.user_id, User.excluded, Rating.stage, Rating.at)
    .add_columns(Rating.imported, Strength.attribute_id, Strength.millionths)
    .select_from(Rating)
    .join(User)
    .join(Strength)
    .where(Rating.image_id.in_(IMAGES))
    .order_by(Rating.id)
)
_LABELS = select(ImportedLabel).where(ImportedLabel.image_id.in_(IMAGES)).order_by(ImportedLabel.id)
_EVENTS = (
    select(Event, User.excluded)
    .outerjoin(User)
    .where(Event.image_id.in_(IMAGES))
    .order_by(Event.id)
)
_ACCEPTED = (
    select(Image.id, AuditImage.sampled, AuditImage.strengths, Audit.attribute_ids)
    .select_from(AuditImage)
    .join(Audit)
    .join(Image)
    .where(AuditImage.image_id.in_(IMAGES))
    .where(AuditImage.rank < case((AuditImage.sampled, Audit.cut), else_=Audit.written))
    .where(AuditImage.sampled | (Image.split != Split.TEST))
)


def load_histories(session: Session, image_ids: Collection[int]) -> dict[int, History]:
    """The history of each image. Ask for a few thousand at most."""
    histories = {image_id: History() for image_id in image_ids}
    wanted = {"images": list(image_ids)}

    session.flush()
    counted = None
    for row in session.connection().execute(_STRENGTHS, wanted):
        rating_id, image_id, user_id, excluded, stage, at, imported, attribute_id, millionths = row
        history = histories[image_id]
        past = history.attributes[attribute_id]
        if user_id not in past.rated_by and rating_id != counted:
            history.ratings_given, counted = history.ratings_given + 1, rating_id
        past.rated_by.add(user_id)
        if excluded:
            continue
        history.raters.add(user_id)
        (past.blind if stage is Stage.BLIND else past.revised)[user_id] = millionths
        if stage is Stage.REVISED and at:
            past.revised_at[user_id] = at
        elif at and not imported:  # an imported time can lie anywhere, even in the future
            past.joined_at.setdefault(user_id, at)

    for label in session.scalars(_LABELS, wanted):
        past = histories[label.image_id].attributes[label.attribute_id]
        past.imported = None if label.label is None else Imported(label.label, label.millionths)
        past.imported_at = label.at

    for event, excluded in session.execute(_EVENTS, wanted):
        assert event.image_id is not None
        histories[event.image_id].apply(event)
        if excluded:  # their word on what is unusable goes with their ratings
            histories[event.image_id].reported_by -= {event.user_id}

    for image_id, sampled, stored, attribute_ids in session.connection().execute(_ACCEPTED, wanted):
        histories[image_id].backs_labels = sampled
        for attribute_id, millionths in ({} if sampled else thaw(stored, attribute_ids)).items():
            histories[image_id].attributes[attribute_id].model = millionths
    return histories


def load_history(session: Session, image_id: int) -> History:
    return load_histories(session, [image_id])[image_id]
