"""Exporting in a process of its own, so that the server's memory and speed stay the raters'."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from annotator.errors import FivefoldError
from annotator.exports.formats import Format, export
from annotator.progress import Progress, unwatched
from annotator.project import Project

REPORT_SECONDS = 0.25


def export_apart(
    project: Project,
    format: Format,
    out: Path,
    *,
    people_only: bool = False,
    progress: Progress = unwatched,
) -> None:
    """Does what `export` does, and waits for it."""
    order = json.dumps([str(project.folder), format, str(out.absolute()), people_only])
    packages = Path(__file__).parents[2]  # ours, and not some other `db` in the user's folder
    failure = "The export stopped unexpectedly. The server's output may say why."
    command = [sys.executable, "-m", __name__, order]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=packages) as child:
        for line in child.stdout or ():
            match json.loads(line):
                case [step, done, total]:
                    progress(step, done, total)
                case str(error):
                    failure = error
    if child.returncode:
        raise FivefoldError(failure)


def _main(folder: str, format: str, out: str, people_only: bool) -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
    due = 0.0

    def report(step: str, done: int, total: int) -> None:
        """Once the server is gone this fails, which ends the export and clears up after it."""
        nonlocal due
        if not total or time.monotonic() > due:
            print(json.dumps([step, done, total]), flush=True)
            due = time.monotonic() + REPORT_SECONDS

    try:
        with Project.open(Path(folder)) as project:
            export(project, Format(format), Path(out), people_only=people_only, progress=report)
    except FivefoldError as error:
        print(json.dumps(str(error)))
        sys.exit(1)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
