"""Importing ratings and labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from annotator.commands.options import Folder, Prefix
from annotator.intake import labels, ratings
from annotator.intake.tables import TableReport
from annotator.project import DEFAULT_FOLDER, Project
from annotator.terminal import out, progress_bar

File = Annotated[Path, Argument(help="CSV, TSV, xlsx, or Label Studio's JSON export.")]
Scales = Annotated[
    list[str] | None,
    Option(
        metavar="MIN:MAX",
        help="The numbers that mean 0 and 1, such as 1:5. Repeat it as NAME=MIN:MAX for an "
        "attribute with a scale of its own.",
    ),
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would change, and write nothing.")]


def add_ratings(
    file: File,
    project: Folder = DEFAULT_FOLDER,
    prefix: Prefix = "",
    scale: Scales = None,
    dry_run: DryRun = False,
) -> None:
    """Add ratings made elsewhere: file, rater, and a column or a row per attribute."""
    _add(ratings.add_ratings, file, project, prefix, scale or [], dry_run)


def add_labels(
    file: File,
    project: Folder = DEFAULT_FOLDER,
    prefix: Prefix = "",
    scale: Scales = None,
    dry_run: DryRun = False,
) -> None:
    """Add labels or strengths already agreed: file, and a column or a row per attribute."""
    _add(labels.add_labels, file, project, prefix, scale or [], dry_run)


def _add(
    add: Callable[..., TableReport],
    file: Path,
    folder: Path,
    prefix: str,
    scales: list[str],
    dry_run: bool,
) -> None:
    with Project.open(folder) as project, progress_bar() as progress:
        report = add(
            project, file, prefix=prefix, scale=",".join(scales), dry_run=dry_run, progress=progress
        )
    out.print(*report.notes, report.summary, sep="\n")


COMMANDS = [add_ratings, add_labels]
