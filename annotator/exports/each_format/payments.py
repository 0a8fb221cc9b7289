"""The `payments` export: one row per person, or per submission of a paid rater. It has names."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.people.work import count_work
from annotator.exports.sheet import Column, ExportReport, Kind, Row, Sheet
from annotator.project import Project
from db.tables import Participation, User

HAS_WORKED = (User.last_rated_at.is_not(None) | User.prolific_id.is_not(None)) & ~User.simulated
_COLUMNS = [
    *(Column(name, Kind.TEXT) for name in ("name", "rater", "prolific_id")),
    *(Column(name, Kind.INTEGER) for name in ("study", "images", "skipped")),
    Column("minutes", Kind.NUMBER, spec=".1f"),
    *(Column(name, Kind.INTEGER) for name in ("completed", "excluded")),
]


def sheet(project: Project, session: Session) -> Sheet:
    rows = list(_rows(session))
    summary = (
        f"The work of {counted(len({row[1] for row in rows}), 'person', 'people')} at the desk."
    )
    return Sheet(_COLUMNS, iter(rows), ExportReport(len(rows), summary))


def _rows(session: Session) -> Iterator[Row]:
    totals = count_work(session)
    people = select(User, Participation).outerjoin(Participation).where(HAS_WORKED)
    for user, part in session.execute(people.order_by(User.id, Participation.id)):
        work = totals[user.id, part.id if part else None]
        yield [
            *(user.name, user.pseudonym, user.prolific_id, part.study_id if part else None),
            *(work.rated, work.passed, work.milliseconds / 60_000),
            int(part.completed_at is not None) if part else None,
            int(user.excluded),
        ]
