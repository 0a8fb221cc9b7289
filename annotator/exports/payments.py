"""The `payments` export: each person's work, one row per person and study. It alone has names."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from annotator.exports.sheet import Column, ExportReport, Kind, Row, Sheet
from annotator.project import Project
from annotator.text import counted
from db.tables import Event, Participation, Rating, User
from db.vocabulary import PASSES, Stage

# An image that stayed on the screen for longer was not being looked at.
MAX_SECONDS = 120
HAS_WORKED = (User.last_rated_at.is_not(None) | User.prolific_id.is_not(None)) & ~User.simulated
_COLUMNS = [
    *(Column(name, Kind.TEXT) for name in ("name", "rater", "prolific_id")),
    *(Column(name, Kind.INTEGER) for name in ("study", "images", "skipped")),
    Column("minutes", Kind.NUMBER, spec=".1f"),
    *(Column(name, Kind.INTEGER) for name in ("completed", "excluded")),
]

_Period = tuple[datetime | None, datetime | None]


def sheet(project: Project, session: Session) -> Sheet:
    rows = list(_rows(session))
    summary = (
        f"The work of {counted(len({row[1] for row in rows}), 'person', 'people')} at the desk."
    )
    return Sheet(_COLUMNS, iter(rows), ExportReport(len(rows), summary))


def _rows(session: Session) -> Iterator[Row]:
    parts = defaultdict(list)
    for part in session.scalars(select(Participation).order_by(Participation.id)):
        parts[part.user_id].append(part)
    for user in session.scalars(select(User).where(HAS_WORKED).order_by(User.id)):
        who = [user.name, user.pseudonym, user.prolific_id]
        if not parts[user.id]:
            yield [*who, None, *_work(session, user, (None, None)), None, int(user.excluded)]
        ends = [*(part.joined_at for part in parts[user.id][1:]), None]
        for part, end in zip(parts[user.id], ends, strict=False):
            work = _work(session, user, (part.joined_at, end))
            yield [*who, part.study_id, *work, int(bool(part.completed_at)), int(user.excluded)]


def _work(session: Session, user: User, period: _Period) -> tuple[int, int, float]:
    per_image = session.scalars(
        select(func.sum(Rating.seconds))
        .where(Rating.user_id == user.id, Rating.stage == Stage.BLIND, ~Rating.imported)
        .where(*_within(Rating.at, period))
        .group_by(Rating.image_id)
    ).all()
    seconds = sum(min(spent or 0, MAX_SECONDS) for spent in per_image)
    passed = Event.kind.in_(PASSES)
    skips = select(func.count()).where(Event.user_id == user.id, passed, *_within(Event.at, period))
    return len(per_image), session.scalars(skips).one(), seconds / 60


def _within(
    at: InstrumentedAttribute[datetime] | InstrumentedAttribute[datetime | None], period: _Period
) -> list[ColumnElement[bool]]:
    start, end = period
    return [*([at >= start] if start else []), *([at < end] if end else [])]
