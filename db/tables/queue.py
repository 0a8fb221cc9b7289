"""The queue: rounds, the picks that wait behind them, and raters' leases."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base


class Round(Base):
    """A set of images that were opened for rating together."""

    __tablename__ = "rounds"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    at: Mapped[datetime]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    last_position: Mapped[int]  # images after it were drawn by raters who were ahead


class Pick(Base):
    """An image that the selector has chosen, and that waits behind the current round."""

    __tablename__ = "picks"

    rank: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), unique=True)
    reason: Mapped[str]
    asked: Mapped[list[int] | None]  # the ids of the attributes to ask for, or None for all


class Lease(Base):
    """An image in a rater's hand. An expired lease stays, so that a late rating is accepted."""

    __tablename__ = "leases"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True, index=True)
    position: Mapped[int]  # the user's `dealt` at the time
    expires_at: Mapped[datetime]
    desk: Mapped[str] = mapped_column(server_default="")  # the browser tab that it was dealt to
    asked: Mapped[list[int] | None]  # the ids of the attributes that it was dealt for
