"""What importing an uploaded table would do, found out without writing to the project."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Unpack

from annotator.base import full_disk, scratch
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.intake.labels import take_labels
from annotator.intake.ratings import take_ratings
from annotator.intake.tables.messages import listed
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.report import TableReport
from annotator.intake.tables.staged_rows import Shown
from annotator.intake.tables.table_import import open_reading
from annotator.jobs.child_process import run_apart
from annotator.project import Project

ROWS = 10_000  # somebody waits for a preview


@dataclass
class Preview:
    """It has either a `report` or `problems`, and as much of the rest as could be read."""

    understood: list[str] = field(default_factory=list)
    first_rows: list[Shown] = field(default_factory=list)
    report: TableReport | None = None
    problems: str | None = None
    is_partial: bool = False

    @property
    def can_import(self) -> bool:
        """Whether nothing is known to be wrong, and something may be new."""
        report = self.report
        return report is not None and bool(report.added or report.regrouped or self.is_partial)

    @property
    def changes(self) -> str:
        if self.report is None:
            return ""
        lines = [self.report.summary]
        if raters := self.report.new_raters:
            lines.append(f"{counted(len(raters), 'new rater')}: {listed(raters, 10)}.")
        if self.is_partial:
            lines.append(
                f"That is for the first {ROWS:,} rows. "
                "The import checks the rest before it writes anything."
            )
        return "\n".join(lines)


def preview_table(
    project: Project, name: str, data: bytes, *, ratings: bool, **options: Unpack[TableOptions]
) -> Preview:
    """Of an upload. In another process, as a large table or project takes much memory."""
    try:
        with full_disk.explained(), scratch.folder() as folder:
            path = folder / Path(name).name
            path.write_bytes(data)
            work = partial(preview_file, path=path, ratings=ratings, **options)
            return run_apart(project, work)
    except FivefoldError as error:
        return Preview(problems=str(error))


def preview_file(
    project: Project,
    path: Path,
    *,
    ratings: bool,
    progress: Progress = unwatched,
    **options: Unpack[TableOptions],
) -> Preview:
    """Of a table of `ratings`, or else of labels. It takes the same steps as the import."""
    preview, reading = Preview(), None
    try:
        with open_reading(
            project, path, options, ratings=ratings, dry_run=True, limit=ROWS
        ) as reading:
            take = take_ratings if ratings else take_labels
            preview.report = take(project, reading, progress)
    except FivefoldError as error:
        preview.problems = str(error)
    if reading:
        preview.understood, preview.first_rows = reading.understood(), reading.first_rows
        preview.is_partial = reading.table.cut_short
    return preview
