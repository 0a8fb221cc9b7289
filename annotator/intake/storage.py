"""Putting an image's two files into the project, so that they outlast a power cut."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

from annotator.decoding import BadFileError, decode
from annotator.intake.near_duplicates import signature
from annotator.intake.sources import Entry
from annotator.project import Project
from learning.atomic import atomic_write


@dataclass(frozen=True)
class Stored:
    sha256: str
    suffix: str
    width: int
    height: int
    signature: bytes


def content_hash(entry: Entry) -> str:
    return hashlib.sha256(_read(entry)).hexdigest()


def store(project: Project, entry: Entry, sha256: str) -> Stored:
    """Write the original and its display copy. Nothing is written for a bad file."""
    content = _read(entry)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise BadFileError("changed during the import. Add it again.")
    decoded = decode(content)
    with atomic_write(project.original_path(sha256, decoded.suffix)) as file:
        file.write(content)
    with atomic_write(project.display_path(sha256)) as file:
        file.write(decoded.display_copy())
    return Stored(sha256, decoded.suffix, decoded.width, decoded.height, signature(decoded.display))


def sync_folders(project: Project, images: Iterable[Stored]) -> None:
    """A file's name is on the disk only once its folder is."""
    if os.name == "nt":  # Windows cannot open a folder, and journals names itself
        return
    folders = {
        folder
        for image in images
        for path in (
            project.original_path(image.sha256, image.suffix),
            project.display_path(image.sha256),
        )
        for folder in path.parents
        if folder.is_relative_to(project.folder)
    }
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _read(entry: Entry) -> bytes:
    with entry.open() as stream:
        return stream.read(entry.size)
