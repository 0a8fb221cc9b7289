"""Every table of a project.

Ratings, strengths, imported labels and events are the record: rows are only ever added.
`Consensus` and the last block of `Image` are derived from the record and can be rebuilt.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, CheckConstraint, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base
from db.vocabulary import (
    EventKind,
    ImageState,
    JobKind,
    JobState,
    ReferenceUse,
    Role,
    Source,
    Split,
    Stage,
    Standing,
)


class StoredSettings(Base):
    __tablename__ = "settings"
    __table_args__ = (CheckConstraint("id = 1", name="one_row"),)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    json: Mapped[str]


class Attribute(Base):
    __tablename__ = "attributes"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    description: Mapped[str] = mapped_column(default="")
    retired: Mapped[bool] = mapped_column(default=False)


class User(Base):
    """A rater or an admin. One without a link (imported, paid or revoked) cannot be reached."""

    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    pseudonym: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role] = mapped_column(default=Role.RATER)
    simulated: Mapped[bool] = mapped_column(default=False)
    link_hash: Mapped[str | None] = mapped_column(unique=True)
    prolific_id: Mapped[str | None] = mapped_column(unique=True)  # set for a paid rater
    excluded: Mapped[bool] = mapped_column(default=False)  # their ratings do not count
    last_seen_at: Mapped[datetime | None]  # at the desk, or else when they were invited
    last_rated_at: Mapped[datetime | None]
    dealt: Mapped[int] = mapped_column(default=0)  # images handed to them so far


class Study(Base):
    """A secret link through which paid raters enrol themselves."""

    __tablename__ = "studies"

    id: Mapped[int] = mapped_column(primary_key=True)
    link_hash: Mapped[str] = mapped_column(unique=True)
    places: Mapped[int]
    quota: Mapped[int]  # images per participant
    completion_code: Mapped[str]
    closed: Mapped[bool] = mapped_column(default=False)  # to newcomers
    at: Mapped[datetime]


class Participation(Base):
    __tablename__ = "participations"
    __table_args__ = (UniqueConstraint("user_id", "study_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    session_hash: Mapped[str | None]  # of Prolific's SESSION_ID, which lets them resume
    joined_at: Mapped[datetime]
    completed_at: Mapped[datetime | None]


class Login(Base):
    """A browser that has opened someone's link."""

    __tablename__ = "logins"

    cookie_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    at: Mapped[datetime]


class Image(Base):
    __tablename__ = "images"
    __table_args__ = (
        Index(None, "state", "split", "shuffle"),
        Index(None, "ratings_needed"),
        Index(None, "state", "raters"),
        CheckConstraint("ratings_needed >= 0", name="ratings_needed"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    suffix: Mapped[str]  # of the stored original, such as ".jpg"
    width: Mapped[int]  # of the original, upright
    height: Mapped[int]
    shuffle: Mapped[int] = mapped_column(BigInteger)  # place in the seeded random order
    signature: Mapped[bytes] = mapped_column(deferred=True)  # for finding near-duplicates
    near_duplicate_of: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    group: Mapped[str | None]  # as given by the admin

    split: Mapped[Split] = mapped_column(default=Split.TRAIN)
    drawn: Mapped[bool] = mapped_column(default=False, index=True)  # was in a hold-out draw

    # Set while the image is, or once it has been, in the queue.
    round: Mapped[int | None]
    position: Mapped[int | None] = mapped_column(index=True)
    reason: Mapped[str | None]

    state: Mapped[ImageState] = mapped_column(default=ImageState.POOL)
    raters: Mapped[int] = mapped_column(default=0)  # whose ratings count
    ratings_given: Mapped[int] = mapped_column(default=0)  # by anyone, changes aside
    ratings_needed: Mapped[int] = mapped_column(default=0)  # 0 outside the queue
    due_at: Mapped[datetime | None] = mapped_column(index=True)  # a dispute's next deadline


class ImageName(Base):
    __tablename__ = "image_names"

    file: Mapped[str] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), index=True)


class Reference(Base):
    """An image with the admin's own strengths."""

    __tablename__ = "reference_images"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    use: Mapped[ReferenceUse]
    note: Mapped[str] = mapped_column(default="")


class ReferenceStrength(Base):
    __tablename__ = "reference_strengths"
    __table_args__ = (CheckConstraint("millionths BETWEEN 0 AND 1000000", name="range"),)

    image_id: Mapped[int] = mapped_column(
        ForeignKey("reference_images.image_id", ondelete="CASCADE"), primary_key=True
    )
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"), primary_key=True)
    millionths: Mapped[int]


class Rating(Base):
    """One answer of one rater. A later one takes its place and leaves it in the history."""

    __tablename__ = "ratings"
    __table_args__ = (Index(None, "image_id", "user_id"), Index(None, "user_id", "image_id"))

    id: Mapped[int] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    stage: Mapped[Stage]
    key: Mapped[str | None] = mapped_column(unique=True)  # the desk's idempotency key
    imported: Mapped[bool] = mapped_column(default=False)
    at: Mapped[datetime | None]  # unknown for most imported ratings
    seconds: Mapped[float | None]


class Strength(Base):
    __tablename__ = "strengths"
    __table_args__ = (CheckConstraint("millionths BETWEEN 0 AND 1000000", name="range"),)

    rating_id: Mapped[int] = mapped_column(ForeignKey("ratings.id"), primary_key=True)
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"), primary_key=True)
    millionths: Mapped[int]


class ImportedLabel(Base):
    """A label agreed elsewhere. The latest stands, and one without a label unsets it."""

    __tablename__ = "imported_labels"
    __table_args__ = (CheckConstraint("millionths BETWEEN 0 AND 1000000", name="range"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), index=True)
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"))
    label: Mapped[bool | None]
    millionths: Mapped[int | None]
    at: Mapped[datetime]


class Event(Base):
    __tablename__ = "events"
    __table_args__ = (Index(None, "image_id", "kind", "user_id"), Index(None, "user_id", "kind"))

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[EventKind]
    at: Mapped[datetime]
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    attribute_id: Mapped[int | None] = mapped_column(ForeignKey("attributes.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    value: Mapped[int | None]
    text: Mapped[str | None]


class Consensus(Base):
    """Where one attribute of one image stands. An untouched image of the pool has no rows."""

    __tablename__ = "consensus"
    __table_args__ = (
        CheckConstraint("(standing = 'settled') = (label IS NOT NULL)", name="label"),
        CheckConstraint("(standing = 'settled') = (source IS NOT NULL)", name="source"),
    )

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"), primary_key=True)
    standing: Mapped[Standing] = mapped_column(index=True)
    raters: Mapped[int]
    strength: Mapped[float | None]
    variance: Mapped[float | None]
    label: Mapped[bool | None]
    source: Mapped[Source | None]
    discussion_opened_at: Mapped[datetime | None]


class Lease(Base):
    """An image in a rater's hand. An expired lease stays, so that a late rating is accepted."""

    __tablename__ = "leases"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True, index=True)
    position: Mapped[int]  # the user's `dealt` at the time
    expires_at: Mapped[datetime]


class FeatureSet(Base):
    """Features from one backbone and one frozen projection. The latest is in use."""

    __tablename__ = "feature_sets"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]  # also the name of its folder
    backbone: Mapped[str]
    backbone_fingerprint: Mapped[str]
    images_then: Mapped[int]  # in the project, when the projection was fitted


class TrainedModel(Base):
    __tablename__ = "models"

    id: Mapped[int] = mapped_column(primary_key=True)
    folder: Mapped[str] = mapped_column(unique=True)
    feature_set_id: Mapped[int] = mapped_column(ForeignKey("feature_sets.id"))
    at: Mapped[datetime]
    device: Mapped[str]
    trained_on: Mapped[int]
    scored_on: Mapped[int]
    details: Mapped[dict[str, Any]]  # attribute ids, label order, hold-out scores


class Round(Base):
    __tablename__ = "rounds"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    at: Mapped[datetime]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    last_position: Mapped[int]  # images after it were drawn by raters who were ahead


class Pick(Base):
    """An image that waits its turn behind the current round."""

    __tablename__ = "picks"

    rank: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), unique=True)
    reason: Mapped[str]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "kind"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[JobKind]
    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    arguments: Mapped[dict[str, Any]] = mapped_column(default=dict)
    attempts: Mapped[int] = mapped_column(default=0)
    step: Mapped[str] = mapped_column(default="")
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)
    outcome: Mapped[str] = mapped_column(default="")  # what came of it, or why it failed
    requested_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
