"""Adding and removing images."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from annotator.commands.options import Folder, Prefix
from annotator.project import DEFAULT_FOLDER, Project
from annotator.terminal import err, out, progress_bar


def add_images(
    paths: Annotated[list[Path], Argument(help="Folders, zips or image files.")],
    project: Folder = DEFAULT_FOLDER,
    prefix: Prefix = "",
    group_pattern: Annotated[
        str | None, Option(help="A regular expression that finds a group in each `file`.")
    ] = None,
) -> None:
    """Add images. If some cannot be read, the rest are added and the exit status is 1."""
    from annotator.intake import images

    with Project.open(project) as opened, progress_bar() as progress:
        report = images.add_images(
            opened, paths, prefix=prefix, group_pattern=group_pattern, progress=progress
        )
    for problem in report.problems:
        err.print(problem)
    out.print(report.summary)
    raise typer.Exit(1 if report.problems else 0)


COMMANDS = [add_images]
