"""Everything on record about an image: its ratings, imported labels, events and audits."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotator.crowd.record.frozen_strengths import accepted_labels, thaw
from db.parameters import IMAGES
from db.tables import Audit, AuditImage, Event, Image, ImportedLabel, Rating, Strength, User
from db.vocabulary import AuditState, EventKind, Split, Stage


class Imported(NamedTuple):
    """An imported label, and its strength if one came with it."""

    label: bool
    millionths: int | None


class ExtraRaters(NamedTuple):
    """A request for more raters, which is the first step of a dispute."""

    asked_at: datetime
    target: int  # raters in all


@dataclass
class Discussion:
    """A discussion that has been opened, which is the second step of a dispute."""

    opened_at: datetime
    on_request: bool = False  # an admin reopened it, so it is held even if the check passes
    judged: bool = False


@dataclass
class AttributeHistory:
    """The record of one attribute of one image."""

    # The latest strength of each rater who counts, by user id, in the order in which they came.
    blind: dict[int, int] = field(default_factory=dict)
    revised: dict[int, int] = field(default_factory=dict)
    joined_at: dict[int, datetime] = field(default_factory=dict)  # their first blind strength
    revised_at: dict[int, datetime] = field(default_factory=dict)
    rated_by: set[int] = field(default_factory=set)  # excluded raters too
    spread_seen_by: set[int] = field(default_factory=set)  # who was shown the others' ratings
    imported: Imported | None = None
    imported_at: datetime | None = None
    extra_raters: ExtraRaters | None = None
    discussion: Discussion | None = None
    decision: bool | None = None  # an admin's label
    settled_early: bool = False  # an admin took the mean of too few ratings
    waived: bool = False  # the attribute was added later, and is not asked of this image
    reopened: bool = False  # an admin has asked for the crowd's label
    model: int | None = None  # the strength, in millionths, of an accepted label of the model's
    audited: bool = False  # an open audit needs the crowd's label, so no imported label settles it

    @property
    def current(self) -> dict[int, int]:
        """Each rater's latest strength: the revised one, or else the blind one."""
        return self.blind | self.revised

    @property
    def answered(self) -> set[int]:
        """The raters who have confirmed or revised since the discussion opened."""
        if self.discussion is None:
            return set()
        return {user for user, at in self.revised_at.items() if at >= self.discussion.opened_at}

    @property
    def unheard(self) -> set[int]:
        """The raters who first rated after the discussion opened, and have not answered in it."""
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
    """The record of one image."""

    queued: bool = False  # a round has taken the image in
    asked: Collection[int] | None = None  # the attributes that people are asked for; None for all
    attributes: defaultdict[int, AttributeHistory] = field(
        default_factory=lambda: defaultdict(AttributeHistory)
    )
    raters: set[int] = field(default_factory=set)  # whose ratings count
    ratings_given: int = 0  # by anyone, not counting changes to a rating
    skipped_or_reported_by: set[int] = field(default_factory=set)
    reported_by: set[int] = field(default_factory=set)  # as unusable, since it was last restored
    set_aside: bool = False
    backs_labels: bool = False  # it is in the sample of an accepted audit

    def apply(self, event: Event) -> None:
        match event:
            case Event(attribute_id=int(attribute)):
                self.attributes[attribute].apply(event)
            case Event(kind=EventKind.SKIPPED, user_id=int(user)):
                self.skipped_or_reported_by.add(user)
            case Event(kind=EventKind.REPORTED_UNUSABLE, user_id=int(user)):
                self.skipped_or_reported_by.add(user)
                self.reported_by.add(user)
            case Event(kind=EventKind.SKIP_UNDONE | EventKind.REPORT_UNDONE, user_id=int(user)):
                self.skipped_or_reported_by.discard(user)
                self.reported_by.discard(user)
            case Event(kind=EventKind.SET_ASIDE):
                self.set_aside = True
            case Event(kind=EventKind.RESTORED):
                self.set_aside, self.reported_by = False, set()


# Most images have nothing but ratings, and a statement costs a save more than a subquery does.
_CONTENTS = select(
    Image.id,
    Image.round.is_not(None).label("queued"),
    Image.asked,
    exists().where(ImportedLabel.image_id == Image.id).label("labels"),
    exists().where(Event.image_id == Image.id).label("events"),
    exists().where(AuditImage.image_id == Image.id).label("audits"),
).where(Image.id.in_(IMAGES))
_STRENGTHS = (
    select(Rating.id, Rating.image_id, Rating.user_id, User.excluded, Rating.stage, Rating.at)
    .add_columns(Rating.imported, Strength.attribute_id, Strength.millionths)
    .select_from(Rating)
    .join(User)
    .join(Strength)
    .where(Rating.image_id.in_(IMAGES))
    .order_by(Rating.id)
)
_LABELS = (
    select(ImportedLabel.image_id, ImportedLabel.attribute_id, ImportedLabel.at)
    .add_columns(ImportedLabel.label, ImportedLabel.millionths)
    .where(ImportedLabel.image_id.in_(IMAGES))
    .order_by(ImportedLabel.id)
)
_EVENTS = (
    select(Event, User.excluded)
    .outerjoin(User)
    .where(Event.image_id.in_(IMAGES))
    .order_by(Event.id)
)
_IN_LIVE_SAMPLE = AuditImage.sampled & Audit.state.in_([AuditState.OPEN, AuditState.ACCEPTED])
_HAS_ACCEPTED_LABELS = (AuditImage.cut > 0) & (Image.split != Split.TEST)
_AUDITED = (
    select(AuditImage.__table__, Audit.attribute_ids, Audit.state, Audit.sent_back)
    .select_from(AuditImage)
    .join(Audit)
    .join(Image)
    .where(AuditImage.image_id.in_(IMAGES), _IN_LIVE_SAMPLE | _HAS_ACCEPTED_LABELS)
)


def load_histories(session: Session, image_ids: Collection[int]) -> dict[int, History]:
    """The history of each of these images that exists. Ask for a few thousand at most."""
    session.flush()
    wanted = {"images": list(image_ids)}
    contents = session.connection().execute(_CONTENTS, wanted).all()
    histories = {image.id: History(image.queued, image.asked) for image in contents}
    _add_ratings(session, histories)
    if any(image.labels for image in contents):
        _add_imported_labels(session, histories)
    if any(image.events for image in contents):
        _add_events(session, histories)
    if any(image.audits for image in contents):
        _add_audits(session, histories)
    return histories


def load_history(session: Session, image_id: int) -> History:
    """One image's history, which is empty if there is no such image."""
    return load_histories(session, [image_id]).get(image_id) or History()


def _add_ratings(session: Session, histories: dict[int, History]) -> None:
    counted = None
    for row in session.connection().execute(_STRENGTHS, {"images": list(histories)}).all():
        rating_id, image_id, user_id, excluded, stage, at, imported, attribute_id, millionths = row
        history = histories[image_id]
        attribute = history.attributes[attribute_id]
        if user_id not in attribute.rated_by and rating_id != counted:
            history.ratings_given, counted = history.ratings_given + 1, rating_id
        attribute.rated_by.add(user_id)
        if excluded:
            continue
        history.raters.add(user_id)
        (attribute.blind if stage is Stage.BLIND else attribute.revised)[user_id] = millionths
        if stage is Stage.REVISED and at:
            attribute.revised_at[user_id] = at
        elif at and not imported:  # an imported time can lie anywhere, even in the future
            attribute.joined_at.setdefault(user_id, at)


def _add_imported_labels(session: Session, histories: dict[int, History]) -> None:
    for label in session.connection().execute(_LABELS, {"images": list(histories)}):
        attribute = histories[label.image_id].attributes[label.attribute_id]
        attribute.imported = (
            None if label.label is None else Imported(label.label, label.millionths)
        )
        attribute.imported_at = label.at


def _add_events(session: Session, histories: dict[int, History]) -> None:
    for event, excluded in session.execute(_EVENTS, {"images": list(histories)}):
        assert event.image_id is not None
        histories[event.image_id].apply(event)
        if excluded:  # their reports stop counting, as their ratings do
            histories[event.image_id].reported_by -= {event.user_id}


def _add_audits(session: Session, histories: dict[int, History]) -> None:
    for row in session.connection().execute(_AUDITED, {"images": list(histories)}):
        history = histories[row.image_id]
        if not row.sampled:
            accepted = accepted_labels(row, row.attribute_ids, row.cut, row.sent_back)
            for attribute_id, millionths in accepted.items():
                history.attributes[attribute_id].model = millionths
        elif row.state is AuditState.OPEN:
            for attribute_id in thaw(row.strengths, row.attribute_ids):
                history.attributes[attribute_id].audited = True
        else:
            history.backs_labels = True
