"""Keeps one worker process alive, and replaces it whenever it ends."""

import os
import subprocess
import sys
import threading
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from annotator.base.background import in_background
from annotator.project import Project

RESTART_SECONDS = 1
VERBOSE, REPLACEMENT = "--verbose", "--replacement"  # the worker's options


def supervised_worker(project: Project) -> AbstractContextManager[None]:
    return in_background(partial(supervise, project.folder))


def supervise(folder: Path, stopping: threading.Event, *, verbose: bool = False) -> None:
    """Until `stopping` is set. Then the worker is killed: every job is safe to cut short."""
    command = [sys.executable, "-m", "annotator.worker.loop", str(folder.resolve())]
    command += [str(os.getpid()), *[VERBOSE] * verbose]
    # Started beside our own packages, it imports them whether or not they are installed,
    # and not some other `db` or `learning` in the user's folder.
    packages = Path(__file__).parents[2]
    options: list[str] = []
    while not stopping.is_set():
        with subprocess.Popen(command + options, stdin=subprocess.DEVNULL, cwd=packages) as worker:
            try:
                while not stopping.wait(RESTART_SECONDS) and worker.poll() is None:
                    pass
            finally:
                worker.kill()
        options = [REPLACEMENT]
