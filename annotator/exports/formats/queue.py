"""The `queue` export: the images that are open for rating, in the order of the queue."""

from collections.abc import Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.record.eligibility import wants_ratings
from annotator.exports.table import ROWS_AT_ONCE, Column, ColumnType, ExportReport, ExportTable, Row
from annotator.project import Project
from annotator.project.catalogue import first_file_name
from db.tables import Image

ANY_ROW = select(Image.id).where(wants_ratings())
_COLUMNS = [
    Column("file", ColumnType.FILE),
    Column("round", ColumnType.INTEGER),
    Column("reason", ColumnType.TEXT),
    Column("ratings_needed", ColumnType.INTEGER),
]


def load_table(project: Project, session: Session, people_only: bool) -> ExportTable:
    totals = select(func.count(), func.coalesce(func.sum(Image.ratings_needed), 0)).where(
        wants_ratings()
    )
    images, needed = session.execute(totals).one()
    summary = f"The queue has {counted(images, 'image')}, in need of {counted(needed, 'rating')}."
    report = ExportReport(images, summary, {"ratings_needed": needed})
    return ExportTable(_COLUMNS, _rows(session), report)


def _rows(session: Session) -> Iterator[Row]:
    name = first_file_name().label("file")
    query = (
        select(name, Image.round, Image.reason, Image.ratings_needed)
        .where(wants_ratings())
        # A dispute among imported ratings asks for extra raters without a place in a round.
        .order_by(Image.position.nulls_last(), name)
        .execution_options(yield_per=ROWS_AT_ONCE)
    )
    yield from session.execute(query)
