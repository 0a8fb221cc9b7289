"""Paid raters from Prolific, who enrol through a study's secret link.

Prolific adds PROLIFIC_PID and SESSION_ID, the id of a submission, to the link. They are unsigned,
so anyone can type them. They name a paid rater and their participation, and nothing else: access
comes from the link's secret, a study has only so many places, and a participation is resumed only
with its SESSION_ID or from its browser.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import urlencode

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from annotator.base import clock
from annotator.base.errors import FivefoldError
from annotator.crowd.people import accounts, permissions
from annotator.crowd.people.work_totals import count_work
from annotator.crowd.record import stored_state
from annotator.crowd.record.eligibility import is_under_way
from annotator.project import Project
from annotator.project.settings import load_settings
from db.parameters import RATER
from db.tables import Lease, Login, Participation, Study, User

STUDY_PATH = "/study"
MAX_SIZE = 1_000_000  # of places, and of images for each
_PLACEHOLDERS = "&".join(f"{n}={{{{%{n}%}}}}" for n in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))
_PROLIFIC_ID = re.compile(r"[a-z0-9]{8,64}")
_PREVIEW_ID = re.compile(r"[a-z0-9]{10,13}")  # a submission's has 24 characters
_PRESENT = select(Participation).where(Participation.user_id == RATER, ~Participation.superseded)


@dataclass(frozen=True)
class QuotaProgress:
    """A paid rater's progress towards the quota of their present participation."""

    participation_id: int
    rated: int
    passed: int  # images that they skipped or reported
    quota: int
    completion_code: str | None  # only once they have earned it

    @property
    def skipped_too_many(self) -> bool:
        """Whether skips have reached the quota. That ends the work, or one could skip the pool."""
        return self.passed >= self.quota

    @property
    def left(self) -> int:
        """How many more images they are to rate."""
        ended = self.completion_code or self.skipped_too_many
        return 0 if ended else max(0, self.quota - self.rated)

    @property
    def earns_code(self) -> bool:
        """Whether they have rated enough for the completion code, should the work end here."""
        return self.rated >= min(self.quota, max(1, self.passed))

    @property
    def completion_url(self) -> str | None:
        code = self.completion_code
        return code and f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"


@dataclass(frozen=True)
class StudyProgress:
    """A study, with how many have joined it, completed it, or been left without work."""

    study: Study
    joined: int
    completed: int
    turned_away: int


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
    """Close a study to newcomers. Those who have joined finish, and get their code."""
    permissions.require_admin(admin)
    with project.write() as session:
        session.get_one(Study, study_id).closed = True


def progress(project: Project) -> list[StudyProgress]:
    """The progress of every study, oldest first."""
    query = (
        select(Study, func.count(Participation.id), func.count(Participation.completed_at))
        .add_columns(func.count(Participation.id).filter(Participation.turned_away))
        .outerjoin(Participation)
        .group_by(Study.id)
        .order_by(Study.id)
    )
    with project.read() as session:
        return [StudyProgress(*row) for row in session.execute(query)]


def find(project: Project, secret: str) -> StudyProgress | None:
    """The study that a link belongs to."""
    with project.read() as session:
        study_id = session.scalar(select(Study.id).filter_by(link_hash=accounts.digest(secret)))
    if study_id is None:
        return None
    return next(item for item in progress(project) if item.study.id == study_id)


def is_preview(session_id: str) -> bool:
    """Whether a visit is Prolific's preview, whose made-up id is shorter than a submission's."""
    return bool(_PREVIEW_ID.fullmatch(session_id.strip()))


def enter(
    project: Project, secret: str, prolific_id: str, session_id: str, signed_in: User | None
) -> str | None:
    """Start or resume a participation. Returns a cookie's secret, or None for an unknown link."""
    by_link = select(Study).where(Study.link_hash == accounts.digest(secret))
    with project.read() as session:
        if session.scalar(by_link) is None:
            return None
    prolific_id, session_id = prolific_id.strip().lower(), session_id.strip().lower()
    if not _PROLIFIC_ID.fullmatch(prolific_id):
        raise FivefoldError("The link has no Prolific ID. Open the study from Prolific.")
    session_hash = accounts.digest(session_id) if session_id.isalnum() else None

    with project.write() as session:
        study = session.scalars(by_link).one()
        user = session.scalar(select(User).where(User.prolific_id == prolific_id))
        user = user or accounts.add_paid_user(session, prolific_id)
        same_browser = signed_in is not None and signed_in.id == user.id
        own = select(Participation).filter_by(user_id=user.id, study_id=study.id)
        earlier = session.scalars(own.order_by(Participation.id)).all()
        participation = _to_resume(earlier, session_hash, same_browser)
        if participation is None:
            if not same_browser:
                _require_not_at_work(session, user)
            if study.closed or _joined(session, study) >= study.places:
                raise FivefoldError("This study has no place left. Please return it on Prolific.")
            about = {"study_id": study.id, "user_id": user.id, "session_hash": session_hash}
            participation = Participation(**about, joined_at=clock.now(), superseded=True)
            session.add(participation)
        if (
            participation.superseded and participation.completed_at
        ):  # an old link must not end their present work
            raise FivefoldError(
                f"That submission is complete, and its code was {study.completion_code}. Open your "
                "latest one from Prolific to go on."
            )
        if participation.superseded:
            _switch_to(session, participation)
        return accounts.start_login(session, user.id)


def participation_id(session: Session, user: User) -> int | None:
    """The participation that a paid rater's answers count for. None for someone who is not paid."""
    return session.scalars(_PRESENT, {"rater": user.id}).one().id if user.prolific_id else None


def quota_progress(session: Session, user: User) -> QuotaProgress | None:
    """A paid rater's progress. None for someone who is not paid."""
    if user.prolific_id is None:
        return None
    participation = session.scalars(_PRESENT, {"rater": user.id}).one()
    study = session.get_one(Study, participation.study_id)
    work = count_work(session, user.id)[user.id, participation.id]
    code = study.completion_code if participation.completed_at else None
    return QuotaProgress(participation.id, work.rated, work.passed, study.quota, code)


def end_work(session: Session, share: QuotaProgress) -> QuotaProgress:
    """Give the code to a paid rater who gets no more images, if they have earned it."""
    participation = session.get_one(Participation, share.participation_id)
    if participation.completed_at is None and (share.earns_code or not participation.turned_away):
        participation.completed_at = clock.now() if share.earns_code else None
        participation.turned_away = not share.earns_code
        stored_state.refresh_disputed(session)
    code = session.get_one(Study, participation.study_id).completion_code
    return replace(share, completion_code=code if participation.completed_at else None)


def resume_work(session: Session, share: QuotaProgress) -> None:
    """Note that a rater who was turned away has images again: new ones, or a skip undone."""
    session.get_one(Participation, share.participation_id).turned_away = False


def largest_open_quota(session: Session) -> int:
    """The most ratings that a paid rater may be waiting to give; 0 without any."""
    at_work = exists().where(Participation.study_id == Study.id, is_under_way())
    return session.scalar(select(func.max(Study.quota)).where(~Study.closed | at_work)) or 0


def places_left(session: Session, active_since: datetime | None = None) -> int:
    """Count the free places in open studies.

    With `active_since`, only studies that were made or joined since then count.
    """
    query = select(Study).where(~Study.closed)
    if active_since:
        joined = (Participation.study_id == Study.id, Participation.joined_at > active_since)
        query = query.where((Study.at > active_since) | exists().where(*joined))
    studies = session.scalars(query).all()
    return sum(study.places - _joined(session, study) for study in studies)


def _joined(session: Session, study: Study) -> int:
    return session.scalars(select(func.count()).where(Participation.study_id == study.id)).one()


def _to_resume(
    earlier: Sequence[Participation], session_hash: str | None, same_browser: bool
) -> Participation | None:
    """Which of a person's participations in a study this visit goes on with. None for a new one."""
    if session_hash and (
        same := [
            participation for participation in earlier if participation.session_hash == session_hash
        ]
    ):
        return same[0]
    if not earlier or (session_hash and earlier[-1].session_hash):
        return None
    # Without both ids, a second submission cannot be told from the first.
    if not same_browser:
        raise FivefoldError(
            "This Prolific ID has already joined. Go on in the browser that you started in, or "
            "open the study from Prolific again."
        )
    return earlier[-1]


def _require_not_at_work(session: Session, user: User) -> None:
    """Raise if the user is rating now, so that knowing their ID is not enough to stop them."""
    under_way = exists().where(Participation.user_id == user.id, is_under_way())
    holding = exists().where(Lease.user_id == user.id, Lease.expires_at > clock.now())
    if session.scalar(select(under_way & holding)):
        raise FivefoldError(
            "This Prolific ID is rating in another browser. If you have returned that study, open "
            "this one in the same browser, or close that one and reload this page in ten minutes."
        )


def _switch_to(session: Session, participation: Participation) -> None:
    """Make this the user's present participation, and sign out their other browsers.

    Otherwise what they rate in those would count for this one.
    """
    session.flush()
    own = update(Participation).where(Participation.user_id == participation.user_id)
    session.execute(own.values(superseded=Participation.id != participation.id))
    session.execute(delete(Login).where(Login.user_id == participation.user_id))
