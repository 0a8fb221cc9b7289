"""Temporary folders that get deleted even if their process is killed.

Each has a lock file beside it. The system frees the lock when its process dies, so a folder whose
lock is free is abandoned.
"""

import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".fivefold-scratch-"


@contextmanager
def folder(parent: Path | None = None) -> Iterator[Path]:
    """A new private folder, by default among the system's temporary files."""
    parent = parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent)
    with _holding(parent / f"{_PREFIX}{uuid.uuid4().hex}.lock", timeout=-1) as path:
        path.mkdir(mode=0o700)
        yield path


def clear_abandoned(parent: Path | None = None) -> None:
    """Delete the scratch folders in `parent` whose processes have died."""
    for lock in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*.lock"):
        with suppress(OSError), _holding(lock, timeout=0):  # unless in use, or another user's
            pass


@contextmanager
def _holding(lock: Path, timeout: float) -> Iterator[Path]:
    """Take the lock and yield its folder's path. Both are deleted afterwards."""
    held = FileLock(lock, timeout=timeout, thread_local=False)
    held.acquire()
    try:
        yield lock.with_suffix("")
    finally:
        shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
        held.release()
        with suppress(OSError):
            lock.unlink()


def delete_if_possible(paths: Iterable[Path]) -> None:
    """Delete files and folders. Any that cannot be deleted stay for the next attempt."""
    for path in list(paths):
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
