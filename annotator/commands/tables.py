"""Importing ratings and labels."""

from pathlib import Path

from annotator.commands.options import Folder, Prefix
from annotator.intake import labels, ratings
from annotator.project import DEFAULT_FOLDER, Project
from annotator.terminal import out, progress_bar


def add_ratings(file: Path, project: Folder = DEFAULT_FOLDER, prefix: Prefix = "") -> None:
    """Add ratings made elsewhere: file, rater and a strength from 0 to 1 per attribute."""
    with Project.open(project) as opened, progress_bar() as progress:
        report = ratings.add_ratings(opened, file, prefix=prefix, progress=progress)
    out.print(*report.notes, report.summary, sep="\n")


def add_labels(file: Path, project: Folder = DEFAULT_FOLDER, prefix: Prefix = "") -> None:
    """Add labels or strengths already agreed: file, a column per attribute, and maybe group."""
    with Project.open(project) as opened, progress_bar() as progress:
        report = labels.add_labels(opened, file, prefix=prefix, progress=progress)
    out.print(*report.notes, report.summary, sep="\n")


COMMANDS = [add_ratings, add_labels]
