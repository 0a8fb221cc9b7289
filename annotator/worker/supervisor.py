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
    """Keep a worker running, from a background thread, for as long as the block lasts."""
    return in_background(partial(supervise, project.folder))


def supervise(folder: Path, stopping: threading.Event, *, verbose: bool = False) -> None:
    """Keep a worker running until `stopping` is set, then kill it. Any job may be cut short."""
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
