"""Keeps one worker process alive beside the server."""

import subprocess
import sys
import threading
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from annotator.background import in_background
from annotator.project import Project

RESTART_SECONDS = 1


def supervised_worker(project: Project) -> AbstractContextManager[None]:
    return in_background(partial(_supervise, project))


def _supervise(project: Project, stopping: threading.Event) -> None:
    command = [sys.executable, "-m", "annotator.jobs.worker", str(project.folder)]
    # Started beside our own packages, it imports them whether or not they are installed,
    # and not some other `db` or `learning` in the user's folder.
    packages = Path(__file__).parents[2]
    while not stopping.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=packages) as worker:
            while not stopping.wait(RESTART_SECONDS) and worker.poll() is None:
                pass
