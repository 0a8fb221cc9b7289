"""Hashing an import's files, without reading those that an earlier import has read."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from annotator.base.disk_threads import DiskThreads
from annotator.images.decoding import BadFileError
from annotator.intake.images.sources import ImageSource, SourceEntry
from annotator.project import Project
from db.tables import Image, KnownFile, LinkedOriginal, RemovedImage

_IS_LINKED = exists().where(LinkedOriginal.image_id == Image.id)
_IS_LOST = _IS_LINKED.where(LinkedOriginal.fault.is_not(None))
_WAS_REMOVED = exists().where(RemovedImage.sha256 == KnownFile.sha256)


class Fingerprint(NamedTuple):
    """A row of `KnownFile`: the hash of a path, while it keeps this size and stamp."""

    path: str
    size: int
    stamp: int
    sha256: str


class HashedFile(NamedTuple):
    """A source's file with its SHA-256."""

    entry: SourceEntry
    sha256: str
    content: bytes | None  # None for a known file, which was not read

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.entry.path, self.entry.size, self.entry.stamp, self.sha256)


def hash_files(
    project: Project,
    source: ImageSource,
    entries: Sequence[SourceEntry],
    disk: DiskThreads,
    *,
    copy: bool,
    restore: bool,
) -> tuple[list[HashedFile], list[str]]:
    """Return the files with their hashes, in order, and a problem for each unreadable one.

    A known file is read all the same if the import may need its bytes: when its image has lost its
    original, is linked and the import is to `copy` it, or was removed and is to be restored.
    """
    paths = [entry.path for entry in entries] if source.has_permanent_paths(project) else []
    present = exists().where(Image.sha256 == KnownFile.sha256, ~(_IS_LINKED if copy else _IS_LOST))
    query = select(KnownFile.path, KnownFile.size, KnownFile.stamp, KnownFile.sha256).where(
        KnownFile.path.in_(paths), present if restore else present | _WAS_REMOVED
    )
    with project.read() as session:
        rows = session.connection().execute(query)
        known = {(path, size, stamp): sha256 for path, size, stamp, sha256 in rows}
    hashes = [known.get((entry.path, entry.size, entry.stamp)) for entry in entries]
    unknown = [entry for entry, sha256 in zip(entries, hashes, strict=True) if not sha256]
    read = iter(disk.each(partial(_read, source), unknown))
    outcomes = [
        HashedFile(entry, sha256, None) if sha256 else next(read)
        for entry, sha256 in zip(entries, hashes, strict=True)
    ]
    return (
        [outcome for outcome in outcomes if isinstance(outcome, HashedFile)],
        [outcome for outcome in outcomes if isinstance(outcome, str)],
    )


def remember(session: Session, files: Iterable[Fingerprint]) -> None:
    """Store the fingerprints, in place of earlier ones of the same paths."""
    if rows := {file.path: file._asdict() for file in files}:
        session.connection().execute(delete(KnownFile).where(KnownFile.path.in_(rows)))
        session.connection().execute(insert(KnownFile), list(rows.values()))


def _read(source: ImageSource, entry: SourceEntry) -> HashedFile | str:
    try:
        content = source.read(entry)
    except BadFileError as error:
        return source.problem_with(entry.file, error)
    return HashedFile(entry, hashlib.sha256(content).hexdigest(), content)
