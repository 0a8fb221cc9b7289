"""Flushing files and folders to the disk, so that they outlast a power cut."""

import os
from pathlib import Path


def sync_file(path: Path) -> None:
    _sync(os.open(path, os.O_WRONLY))  # Windows syncs only what is open for writing


def sync_folder(path: Path) -> None:
    """Flush a folder, which puts its files' names on the disk. Windows does that by itself."""
    if os.name != "nt":
        _sync(os.open(path, os.O_RDONLY))


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
