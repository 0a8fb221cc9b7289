"""The `queue` export: the images that are open for rating, in the order of the queue."""

from collections.abc import Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.catalogue import first_name
from annotator.exports.sheet import ROWS_AT_ONCE, ExportReport, Sheet
from annotator.project import Project
from annotator.spreadsheet import escape_file, escape_text
from annotator.text import counted
from db.tables import Image

_WAITING = Image.ratings_needed > 0


def sheet(project: Project, session: Session) -> Sheet:
    totals = select(func.count(), func.coalesce(func.sum(Image.ratings_needed), 0)).where(_WAITING)
    images, needed = session.execute(totals).one()
    summary = f"The queue has {counted(images, 'image')}, in need of {counted(needed, 'rating')}."
    header = ["file", "round", "reason", "ratings_needed"]
    return Sheet(header, _rows(session), ExportReport(images, summary))


def _rows(session: Session) -> Iterator[list[str | int | None]]:
    name = first_name().label("file")
    query = (
        select(name, Image.round, Image.reason, Image.ratings_needed)
        .where(_WAITING)
        # A dispute among imported ratings asks for extra raters without a place in a round.
        .order_by(Image.position.nulls_last(), name)
        .execution_options(yield_per=ROWS_AT_ONCE)
    )
    for file, round_number, reason, needed in session.execute(query):
        yield [escape_file(file), round_number, reason and escape_text(reason), needed]
