"""Files and folders that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_FILES = ".*.partial"  # a pattern for what a killed `atomic_write` leaves


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its name only once every byte is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _beside(path)
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def put_in_place(new: Path, path: Path) -> None:
    """Move a finished file or folder to `path`. A folder that was there ends up beside `new`."""
    if not path.is_dir():
        new.replace(path)
        return
    earlier = path.rename(_beside(new))  # no system renames a folder over one that holds files
    try:
        new.rename(path)
    except BaseException:
        earlier.rename(path)
        raise


def _beside(path: Path) -> Path:
    return path.with_name(PARTIAL_FILES.replace("*", uuid.uuid4().hex))
