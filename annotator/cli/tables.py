"""The commands that import tables of ratings and labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from annotator.base.terminal import out, progress_bar
from annotator.cli.options import Folder, Prefix
from annotator.intake import labels, ratings
from annotator.intake.tables import TableOptions, TableReport
from annotator.project import DEFAULT_FOLDER, Project

File = Annotated[Path, Argument(help="CSV, TSV, xlsx, or Label Studio's JSON export.")]
Scales = Annotated[
    list[str] | None,
    Option(
        metavar="MIN:MAX",
        help="The numbers that mean 0 and 1, such as 1:5. Repeat it as NAME=MIN:MAX for an "
        "attribute with a scale of its own.",
    ),
]
Missing = Annotated[
    str, Option(metavar="VALUE", help="A value that means unknown, such as -1. It is left missing.")
]
BlanksAsZero = Annotated[
    bool, Option("--blanks-as-zero", help="Read a blank cell as 0, instead of as missing.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would change, and write nothing.")]


def add_ratings(
    file: File,
    project: Folder = DEFAULT_FOLDER,
    prefix: Prefix = "",
    scale: Scales = None,
    missing: Missing = "",
    blanks_as_zero: BlanksAsZero = False,
    dry_run: DryRun = False,
) -> None:
    """Add ratings made elsewhere: file, rater, and a column or a row per attribute."""
    options = _options(prefix, scale, missing, blanks_as_zero)
    _add(ratings.add_ratings, file, project, options, dry_run)


def add_labels(
    file: File,
    project: Folder = DEFAULT_FOLDER,
    prefix: Prefix = "",
    scale: Scales = None,
    missing: Missing = "",
    blanks_as_zero: BlanksAsZero = False,
    dry_run: DryRun = False,
) -> None:
    """Add labels or strengths already agreed: file, and a column or a row per attribute."""
    options = _options(prefix, scale, missing, blanks_as_zero)
    _add(labels.add_labels, file, project, options, dry_run)


def _options(
    prefix: str, scales: list[str] | None, missing: str, blanks_as_zero: bool
) -> TableOptions:
    scale = ",".join(scales or [])
    return TableOptions(prefix=prefix, scale=scale, missing=missing, blanks_as_zero=blanks_as_zero)


def _add(
    add: Callable[..., TableReport], file: Path, folder: Path, options: TableOptions, dry_run: bool
) -> None:
    with Project.open(folder) as project, progress_bar() as progress:
        report = add(project, file, dry_run=dry_run, progress=progress, **options)
    out.print(*report.notes, report.summary, sep="\n")


COMMANDS = [add_ratings, add_labels]
