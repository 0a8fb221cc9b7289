"""The record, to which rows are only ever added, and what is derived from it."""

from datetime import datetime
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base
from db.vocabulary import AttributeStatus, EventKind, Source, Stage


class Rating(Base):
    """One rater's answer about one image. A later one supersedes it, and both are kept."""

    __tablename__ = "ratings"
    __table_args__ = (
        Index(None, "image_id", "user_id"),
        Index(None, "user_id", "image_id"),
        Index(
            "ix_ratings_at_the_desk",
            "id",
            sqlite_where=text("imported = 0"),
            postgresql_where=text("NOT imported"),
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    stage: Mapped[Stage]
    key: Mapped[str | None] = mapped_column(unique=True)  # the desk's idempotency key
    imported: Mapped[bool] = mapped_column(default=False)
    at: Mapped[datetime | None]  # unknown for most imported ratings
    seconds: Mapped[float | None]
    participation_id: Mapped[int | None] = mapped_column(ForeignKey("participations.id"))  # if paid


class Strength(Base):
    """One attribute's strength in a rating, in millionths."""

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
    """Anything on record that is not a rating or an imported label; see `EventKind`."""

    __tablename__ = "events"
    __table_args__ = (
        Index(None, "image_id", "kind", "user_id"),
        Index(None, "user_id", "kind"),
        Index("ix_events_kind", "kind", "image_id", "attribute_id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[EventKind]
    at: Mapped[datetime]
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    attribute_id: Mapped[int | None] = mapped_column(ForeignKey("attributes.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    value: Mapped[int | None]
    text: Mapped[str | None]
    # For a skip or a report, as for a rating.
    key: Mapped[str | None]
    participation_id: Mapped[int | None] = mapped_column(ForeignKey("participations.id"))


class Consensus(Base):
    """The status and label of one attribute of one image. An untouched image has no rows."""

    __tablename__ = "consensus"
    __table_args__ = (
        CheckConstraint("(standing = 'settled') = (label IS NOT NULL)", name="label"),
        CheckConstraint("(standing = 'settled') = (source IS NOT NULL)", name="source"),
        Index(None, "source", "image_id"),
        # In the order in which cells are tallied, and with all that a tally or a filter reads.
        Index(
            "ix_consensus_tally",
            *("attribute_id", "source", "label", "raters"),
            *("image_id", "standing", "strength", "variance"),
        ),
    )

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"), primary_key=True)
    standing: Mapped[AttributeStatus] = mapped_column(index=True)
    raters: Mapped[int]
    strength: Mapped[float | None]
    variance: Mapped[float | None]
    label: Mapped[bool | None]
    source: Mapped[Source | None]
    discussion_opened_at: Mapped[datetime | None]


class StaleImage(Base):
    """An image whose consensus must be recomputed, after a change too wide for one transaction."""

    __tablename__ = "stale_images"

    image_id: Mapped[int] = mapped_column(
        ForeignKey("images.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )


class Screening(Base):
    """The stored screening of all raters, for a project too large to screen while a page waits."""

    __tablename__ = "screenings"
    __table_args__ = (CheckConstraint("id = 1", name="one_row"),)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    at: Mapped[datetime]  # when the ratings were read
    figures: Mapped[dict[str, Any]]  # by user id
