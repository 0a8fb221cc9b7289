"""The export formats, and the one way in which each is counted or written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from sqlalchemy.orm import Session

from annotator.crowd import state
from annotator.errors import FivefoldError
from annotator.exports import dataset, payments, predictions, queue, ratings
from annotator.exports.csv_file import write_csv
from annotator.exports.sheet import ExportReport, Sheet
from annotator.project import DATABASE_FILE, Project
from learning.atomic import atomic_write

__all__ = ["ExportReport", "Format", "describe", "export"]

_NOT_CSV = {".json", ".ods", ".parquet", ".xls", ".xlsx", ".zip"}
_DATABASE_FILES = {DATABASE_FILE + suffix for suffix in ("", "-wal", "-shm")}


class Format(StrEnum):
    DATASET = "dataset"
    RATINGS = "ratings"
    QUEUE = "queue"
    PREDICTIONS = "predictions"
    PAYMENTS = "payments"


_SHEETS: dict[Format, Callable[[Project, Session], Sheet]] = {
    Format.DATASET: dataset.sheet,
    Format.RATINGS: ratings.sheet,
    Format.QUEUE: queue.sheet,
    Format.PREDICTIONS: predictions.sheet,
    Format.PAYMENTS: payments.sheet,
}


def export(project: Project, format: Format, out: Path) -> ExportReport:
    """Write one consistent snapshot to `out`, which appears whole or not at all."""
    target = out.resolve()
    if target.parent == project.folder and target.name.casefold() in _DATABASE_FILES:
        raise FivefoldError(f"{out} is the project's own database. Export to another file.")
    if target.exists() and not target.is_file():
        raise FivefoldError(f"{out} is not a file. Name the file to write, such as {format}.csv.")
    if out.name in list(Format):
        raise FivefoldError(f"To export that table, write: {out.name}.csv --format {out.name}")
    if out.suffix.casefold() in _NOT_CSV:
        raise FivefoldError(f"Exports are CSV. Name the file {out.with_suffix('.csv')}.")
    with _snapshot(project, format) as sheet:
        try:
            with atomic_write(target) as file:
                write_csv(file, sheet.columns, sheet.rows)
        except OSError as error:
            raise FivefoldError(
                f"{out} cannot be written: {error.strerror}. Export to another place."
            ) from None
        return sheet.report


def describe(project: Project, format: Format) -> ExportReport:
    """What `export` would report, without writing anything."""
    with _snapshot(project, format) as sheet:
        return sheet.report


@contextmanager
def _snapshot(project: Project, format: Format) -> Iterator[Sheet]:
    state.meet_deadlines(project)
    with project.read() as session:
        yield _SHEETS[format](project, session)
