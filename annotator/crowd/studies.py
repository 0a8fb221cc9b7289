"""Paid raters from Prolific, who enrol through a study's secret link.

Prolific adds PROLIFIC_PID and SESSION_ID to the link, unsigned, so anyone can type them. They
name a paid rater and nothing else: access comes from the link's secret, a study has only so many
places, and a known participant is let back in only with their cookie or their SESSION_ID.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from urllib.parse import urlencode

from sqlalchemy import distinct, exists, func, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import accounts, permissions, state
from annotator.errors import FivefoldError
from annotator.project import Project
from annotator.settings import load_settings
from db.tables import Event, Participation, Rating, Study, User
from db.vocabulary import PASSES

STUDY_PATH = "/study"
MAX_SIZE = 1_000_000  # of places, and of images for each
DROPPED_OUT = timedelta(days=1)
_PLACEHOLDERS = "&".join(f"{n}={{{{%{n}%}}}}" for n in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))
_PROLIFIC_ID = re.compile(r"[a-z0-9]{8,64}")


@dataclass(frozen=True)
class Share:
    """A paid rater's part in their latest study."""

    participation_id: int
    joined_at: datetime
    rated: int
    passed: int
    quota: int
    completion_code: str | None  # only once their work has ended

    @property
    def left(self) -> int:
        """Skips end the work too once they match the quota, or one person could skip the pool."""
        ended = self.completion_code or self.passed >= self.quota
        return 0 if ended else max(0, self.quota - self.rated)

    @property
    def completion_url(self) -> str | None:
        code = self.completion_code
        return code and f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"


@dataclass(frozen=True)
class StudyProgress:
    study: Study
    joined: int
    completed: int


def create(project: Project, admin: User, places: int, quota: int, completion_code: str) -> str:
    """Open a study. Returns its link, with Prolific's placeholders, which is not stored."""
    permissions.require_admin(admin)
    code = completion_code.strip().rpartition("cc=")[2]  # Prolific also offers it as an address
    if not re.fullmatch(r"[\w-]{1,64}", code):
        raise FivefoldError(
            "Paste the completion code from Prolific's study page, such as C1AB2CD3."
        )
    if not (1 <= places <= MAX_SIZE and 1 <= quota <= MAX_SIZE):
        raise FivefoldError(f"Places, and images for each, run from 1 to {MAX_SIZE:,}.")
    secret = accounts.new_secret()
    with project.write() as session:
        link_hash, now = accounts.digest(secret), clock.now()
        session.add(
            Study(link_hash=link_hash, places=places, quota=quota, completion_code=code, at=now)
        )
        return f"{load_settings(session).address}{STUDY_PATH}/{secret}?{_PLACEHOLDERS}"


def close(project: Project, admin: User, study_id: int) -> None:
    """Nobody else can join. Those who have joined finish, and get their code."""
    permissions.require_admin(admin)
    with project.write() as session:
        session.get_one(Study, study_id).closed = True


def progress(project: Project) -> list[StudyProgress]:
    query = (
        select(Study, func.count(Participation.id), func.count(Participation.completed_at))
        .outerjoin(Participation)
        .group_by(Study.id)
        .order_by(Study.id)
    )
    with project.read() as session:
        return [StudyProgress(*row) for row in session.execute(query)]


def enter(
    project: Project, secret: str, prolific_id: str, session_id: str, signed_in: User | None
) -> str | None:
    """Enrol or resume a participant. Returns a cookie's secret, or None for an unknown link."""
    by_link = select(Study).where(Study.link_hash == accounts.digest(secret))
    with project.read() as session:
        if session.scalar(by_link) is None:
            return None
    prolific_id, session_id = prolific_id.strip().lower(), session_id.strip().lower()
    if not _PROLIFIC_ID.fullmatch(prolific_id):
        raise FivefoldError(
            "The link has no Prolific ID. Open the study, or its preview, on Prolific."
        )
    session_hash = accounts.digest(session_id) if session_id.isalnum() else None

    with project.write() as session:
        study = session.scalars(by_link).one()
        user = session.scalar(select(User).where(User.prolific_id == prolific_id))
        own = select(Participation).join(User).where(User.prolific_id == prolific_id)
        parts = session.scalars(own.order_by(Participation.id)).all()
        if user and (part := next((p for p in parts if p.study_id == study.id), None)):
            same_browser = signed_in is not None and signed_in.id == user.id
            if not same_browser and (session_hash is None or session_hash != part.session_hash):
                raise FivefoldError(
                    "This Prolific ID has already joined. Go on in the browser that you started "
                    "in, or open the study from Prolific again."
                )
            if part is not parts[-1]:
                code = (
                    f" Its completion code is {study.completion_code}." if part.completed_at else ""
                )
                raise FivefoldError(f"You have left this study for a later one.{code}")
            return accounts.start_login(session, user.id)
        if parts and not parts[-1].completed_at and clock.now() - parts[-1].joined_at < DROPPED_OUT:
            raise FivefoldError("This Prolific ID is in another study here. Finish that one first.")
        if study.closed or _joined(session, study) >= study.places:
            raise FivefoldError("This study has no place left. Please return it on Prolific.")
        user = user or accounts.add_paid_user(session, prolific_id)
        session.add(
            Participation(
                study_id=study.id, user_id=user.id, session_hash=session_hash, joined_at=clock.now()
            )
        )
        return accounts.start_login(session, user.id)


def share_of(session: Session, user: User) -> Share | None:
    """None for someone who is not paid."""
    if user.prolific_id is None:
        return None
    own = select(Participation, Study).join(Study).where(Participation.user_id == user.id)
    part, study = session.execute(own.order_by(Participation.id.desc()).limit(1)).one()
    rated = select(func.count(distinct(Rating.image_id))).where(
        Rating.user_id == user.id, Rating.at >= part.joined_at
    )
    passed = select(func.count()).where(
        Event.user_id == user.id, Event.kind.in_(PASSES), Event.at >= part.joined_at
    )
    code = study.completion_code if part.completed_at else None
    counts = session.scalars(rated).one(), session.scalars(passed).one()
    return Share(part.id, part.joined_at, *counts, study.quota, code)


def complete(session: Session, share: Share) -> Share:
    part = session.get_one(Participation, share.participation_id)
    if part.completed_at is None:
        part.completed_at = clock.now()
        state.refresh_disputed(session)
    return replace(share, completion_code=session.get_one(Study, part.study_id).completion_code)


def places_left(session: Session, active_since: datetime | None = None) -> int:
    """How many more paid raters may come, maybe only to studies that were made or joined lately."""
    query = select(Study).where(~Study.closed)
    if active_since:
        joined = (Participation.study_id == Study.id, Participation.joined_at > active_since)
        query = query.where((Study.at > active_since) | exists().where(*joined))
    studies = session.scalars(query).all()
    return sum(study.places - _joined(session, study) for study in studies)


def _joined(session: Session, study: Study) -> int:
    return session.scalars(select(func.count()).where(Participation.study_id == study.id)).one()
