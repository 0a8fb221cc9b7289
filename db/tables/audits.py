"""Audits of the model's labels: their frozen candidates, their samples and their history."""

from datetime import datetime

from sqlalchemy import JSON, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base
from db.vocabulary import AuditState


class Audit(Base):
    """A random sample that bounds the errors in one model's labels."""

    __tablename__ = "audits"

    id: Mapped[int] = mapped_column(primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id"))
    attribute_ids: Mapped[list[int]] = mapped_column(JSON)
    max_error: Mapped[float]
    risk: Mapped[float]
    # The usable images at its opening: those that the bound covers, and those left out because all
    # their labels are unchecked. An acceptance moves newly unchecked images to the second count.
    images: Mapped[int]
    unchecked: Mapped[int] = mapped_column(server_default="0")
    candidates: Mapped[int]  # its rows in `audit_images`
    sample: Mapped[int]  # how many of those were drawn
    ranks: Mapped[int] = mapped_column(server_default="0")  # the places in its order of labels
    last_image_id: Mapped[int]  # later imports are outside the audit

    # As of its latest step.
    state: Mapped[AuditState] = mapped_column(default=AuditState.DRAFT)
    cut: Mapped[int] = mapped_column(default=0)  # labels of lower rank are accepted
    # The ids of the attributes that the last acceptance left wholly to people.
    sent_back: Mapped[list[int]] = mapped_column(server_default="[]")

    errors: Mapped[int] = mapped_column(default=0)  # before the cut: the most since it was accepted
    written: Mapped[int] = mapped_column(default=0)  # how many candidates follow `cut` so far
    # Accepted under schema 0003, with a sample that today's rules may not count as confirmed.
    # Until it is found to back its labels, they stay without a guarantee.
    inherited: Mapped[bool] = mapped_column(server_default=false())


class AuditImage(Base):
    """An image that an audit may leave to the model, ranked by its surest label."""

    __tablename__ = "audit_images"
    __table_args__ = (Index(None, "audit_id", "sampled", "rank"),)

    audit_id: Mapped[int] = mapped_column(ForeignKey("audits.id"), primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)  # from 0
    # A sampled image that is removed from the project leaves its row behind.
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"), index=True)
    strengths: Mapped[bytes]  # the model's, for the audit's attributes
    # Each label's place in the audit's order. None if the audit orders whole images, by `rank`.
    pair_ranks: Mapped[bytes | None]
    cut: Mapped[int] = mapped_column(server_default="0")  # the cut that its stored labels follow
    sampled: Mapped[bool]
    confirmed: Mapped[bool] = mapped_column(default=False)  # by people, before it was removed


class AuditStep(Base):
    """A change in an audit's state. Rows are only ever added."""

    __tablename__ = "audit_steps"

    id: Mapped[int] = mapped_column(primary_key=True)
    audit_id: Mapped[int] = mapped_column(ForeignKey("audits.id"), index=True)
    state: Mapped[AuditState]
    cut: Mapped[int]
    sent_back: Mapped[list[int]] = mapped_column(server_default="[]")
    at: Mapped[datetime]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    why: Mapped[str]  # a sentence, for a step that no admin asked for
