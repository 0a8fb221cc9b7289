"""Keeps one worker process alive, and replaces it whenever it ends."""

import os
import threading
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from annotator.base.background import in_background, start_module
from annotator.project import Project

RESTART_SECONDS = 1
VERBOSE, REPLACEMENT = "--verbose", "--replacement"  # the worker's options


def supervised_worker(project: Project) -> AbstractContextManager[None]:
    """Keep a worker running, from a background thread, for as long as the block lasts."""
    return in_background(partial(supervise, project.folder))


def supervise(folder: Path, stopping: threading.Event, *, verbose: bool = False) -> None:
    """Keep a worker running until `stopping` is set, then kill it. Any job may be cut short."""
    arguments = [str(folder.resolve()), str(os.getpid()), *[VERBOSE] * verbose]
    options: list[str] = []
    while not stopping.is_set():
        with start_module("annotator.worker.loop", *arguments, *options) as worker:
            try:
                while not stopping.wait(RESTART_SECONDS) and worker.poll() is None:
                    pass
            finally:
                worker.kill()
        options = [REPLACEMENT]
