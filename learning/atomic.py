"""Files and folders that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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


def put_in_place(*moves: tuple[Path, Path]) -> None:
    """Give each finished file or folder its name, as (new, name), or on a failure none of them.

    Even after a kill, none stands without those before it, or beside an older one. What had a name
    ends up beside its successor, since no system renames a folder over one that holds files.
    """
    with ExitStack() as undo:
        for new, path in reversed(moves):
            if path.exists():
                undo.callback(path.rename(_beside(new)).rename, path)
        for new, path in moves:
            undo.callback(new.rename(path).rename, new)
        undo.pop_all()


def _beside(path: Path) -> Path:
    return path.with_name(PARTIAL_FILES.replace("*", uuid.uuid4().hex))
