"""Keeps one worker process alive beside the server."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annotator.project import Project

RESTART_SECONDS = 1


@contextmanager
def supervised_worker(project: Project) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_supervise, args=(project, stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _supervise(project: Project, stopping: threading.Event) -> None:
    command = [sys.executable, "-m", "annotator.jobs.worker", str(project.folder)]
    # Started beside our own packages, it imports them whether or not they are installed,
    # and not some other `db` or `learning` in the user's folder.
    packages = Path(__file__).parents[2]
    while not stopping.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=packages) as worker:
            while not stopping.wait(RESTART_SECONDS) and worker.poll() is None:
                pass
