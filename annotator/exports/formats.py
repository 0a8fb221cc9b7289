"""The export formats, and the one way in which each is counted or written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path

from sqlalchemy.orm import Session

from annotator.base import scratch
from annotator.base.errors import FivefoldError
from annotator.base.full_disk import FullDiskError
from annotator.base.progress import Progress, no_progress
from annotator.crowd.queue import holdout
from annotator.crowd.transactions import (
    read_complete_labels,
)
from annotator.exports import (
    bundle,
    dataset,
    destination,
    manifest,
    payments,
    predictions,
    queue,
    ratings,
)
from annotator.exports.csv_file import write_csv
from annotator.exports.sheet import ROWS_AT_ONCE, ExportReport, Row, Sheet
from annotator.project import Project
from learning.storage.atomic import atomic_write, put_in_place

__all__ = ["TABLES", "ExportReport", "Format", "describe", "export", "snapshot"]


class Format(StrEnum):
    DATASET = "dataset"
    RATINGS = "ratings"
    QUEUE = "queue"
    PREDICTIONS = "predictions"
    PAYMENTS = "payments"
    HUGGINGFACE = "huggingface"


TABLES = [format for format in Format if format is not Format.HUGGINGFACE]  # written as CSV

# The other two formats are the dataset.
_SHEETS: dict[Format, Callable[[Project, Session], Sheet]] = {
    Format.RATINGS: ratings.sheet,
    Format.QUEUE: queue.sheet,
    Format.PREDICTIONS: predictions.sheet,
    Format.PAYMENTS: payments.sheet,
}


def export(
    project: Project,
    format: Format,
    out: Path,
    *,
    people_only: bool = False,
    progress: Progress = no_progress,
) -> ExportReport:
    """Write one consistent snapshot to `out`, whole or not at all, and its manifest beside it."""
    if format in TABLES and out.name in list(Format):
        suffix = ".csv" if out.name in TABLES else ".zip"
        raise FivefoldError(f"To export that, write: {out.name}{suffix} --format {out.name}")
    if format in TABLES and destination.is_zip(out):
        raise FivefoldError(
            f"For a zip with the images, add --format huggingface. For a table, name the file "
            f"{out.with_suffix('.csv')}."
        )
    target = destination.for_csv(project, out) if format in TABLES else destination.for_bundle(out)
    with snapshot(project, format, people_only=people_only) as (session, sheet):
        contents = manifest.contents(session, format, people_only, sheet.report)
        try:
            with _staged(target) as new, atomic_write(manifest.path_beside(new)) as file:
                if format in TABLES:
                    checksums = _write_table(sheet, new, progress)
                else:
                    # Not at the top: the libraries for images are slow to load.
                    from annotator.exports.huggingface.image_folder import files

                    write = bundle.write_zip if destination.is_zip(out) else bundle.write_folder
                    checksums = write(files(project, session, sheet, people_only, progress), new)
                file.write(manifest.as_bytes(contents | checksums))
        except OSError as error:
            raise FivefoldError(
                f"{out} cannot be written: {error.strerror or error}. "
                "Mend that, or export to another place."
            ) from None
        return sheet.report


def describe(project: Project, format: Format, *, people_only: bool = False) -> ExportReport:
    """What `export` would report, without writing anything."""
    with _reading(project, format, people_only) as (_, sheet):
        return sheet.report


@contextmanager
def snapshot(
    project: Project, format: Format, *, people_only: bool = False
) -> Iterator[tuple[Session, Sheet]]:
    """A format's rows, and the session that sees the project just as they do."""
    if format not in _SHEETS:
        # A full disk must not stop an export. The split of a new image is then left empty.
        with suppress(FullDiskError):
            holdout.place_new_images(project)
    with _reading(project, format, people_only) as taken:
        yield taken


@contextmanager
def _reading(
    project: Project, format: Format, people_only: bool
) -> Iterator[tuple[Session, Sheet]]:
    if people_only and format is Format.PREDICTIONS:
        raise FivefoldError("Predictions all come from the model. Leave out --people-only.")
    with read_complete_labels(project, people_only=people_only or format in _SHEETS) as session:
        if format in _SHEETS:
            yield session, _SHEETS[format](project, session)
        else:
            yield session, dataset.sheet(session, people_only)


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    """Where to write an export and its manifest, which take their places once both are whole."""
    destination.require_replaceable(target)
    with scratch.folder(target.parent) as folder:
        new = folder / target.name
        yield new
        destination.require_replaceable(target)  # hours may have passed
        put_in_place((manifest.path_beside(new), manifest.path_beside(target)), (new, target))


def _write_table(sheet: Sheet, out: Path, progress: Progress) -> dict[str, str]:
    def rows() -> Iterator[Row]:
        for done, row in enumerate(sheet.rows, start=1):
            yield row
            if done % ROWS_AT_ONCE == 0:
                progress("Writing rows", done, sheet.report.rows)

    with atomic_write(out) as file:
        write_csv(file, sheet.columns, rows())
        return {"sha256": bundle.sha256_of(file)}
