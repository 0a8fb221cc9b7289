"""Making what was written outlast a power cut."""

import os
from pathlib import Path


def sync_file(path: Path) -> None:
    _sync(os.open(path, os.O_WRONLY))  # Windows syncs only what is open for writing


def sync_folder(path: Path) -> None:
    """A file's name is on the disk only once its folder is. Windows journals names itself."""
    if os.name != "nt":
        _sync(os.open(path, os.O_RDONLY))


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
