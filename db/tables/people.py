"""Raters and admins, their logins, and paid studies."""

from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base
from db.vocabulary import Role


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
    """A paid study, whose raters enrol themselves through a secret link."""

    __tablename__ = "studies"

    id: Mapped[int] = mapped_column(primary_key=True)
    link_hash: Mapped[str] = mapped_column(unique=True)
    places: Mapped[int]
    quota: Mapped[int]  # images per participant
    completion_code: Mapped[str]
    closed: Mapped[bool] = mapped_column(default=False)  # to newcomers
    at: Mapped[datetime]


class Participation(Base):
    """One submission on Prolific: a paid rater's share of a study."""

    __tablename__ = "participations"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    session_hash: Mapped[str | None]  # of Prolific's SESSION_ID, which lets them resume
    joined_at: Mapped[datetime]
    completed_at: Mapped[datetime | None]  # when they earned the completion code
    # They have opened another since. All but one of a person's participations are superseded.
    superseded: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Their work ended without the code, and they were asked to return the study.
    turned_away: Mapped[bool] = mapped_column(default=False, server_default=false())


class RemovedWork(Base):
    """Totals of one person's work on images that were removed. It does not say which images."""

    __tablename__ = "removed_work"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    participation_id: Mapped[int | None] = mapped_column(ForeignKey("participations.id"))
    rated: Mapped[int]
    passed: Mapped[int]  # skipped or reported
    milliseconds: Mapped[int] = mapped_column(BigInteger)
    strengths: Mapped[int | None]  # None if the images were removed before schema 0005


class Login(Base):
    """A browser that has opened someone's link."""

    __tablename__ = "logins"

    cookie_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    at: Mapped[datetime]
