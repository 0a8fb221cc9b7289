"""Atomic writes: files and folders that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_FILES = ".*.partial"  # a pattern for what a killed `atomic_write` leaves


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once every byte is on the disk."""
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
    """Rename finished files or folders, each given as (new, name): all of them or none.

    After a kill, those in place are the first few of `moves`, and no older version of the others is
    left under its name. A replaced one is moved beside its `new` path, since no system renames a
    folder over one that holds files.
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
