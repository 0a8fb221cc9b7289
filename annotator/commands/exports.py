"""Exporting."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from annotator.commands.options import Folder
from annotator.exports import formats
from annotator.project import DEFAULT_FOLDER, Project
from annotator.terminal import out


def export(
    file: Annotated[Path, Argument(metavar="OUT", help="The CSV file to write.")],
    project: Folder = DEFAULT_FOLDER,
    table: Annotated[formats.Format, Option("--format")] = formats.Format.DATASET,
) -> None:
    """Write the dataset, or another of the project's tables, as CSV."""
    with Project.open(project) as opened:
        verb = "Replaced" if file.exists() else "Wrote"
        summary = formats.export(opened, table, file).summary
    out.print(f"{verb} {file}. {summary}")


COMMANDS = [export]
