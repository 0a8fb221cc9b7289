"""Originals that stay outside the project, and what follows when one is lost or found."""

import hashlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from annotator.base import clock
from annotator.base.text import counted
from annotator.crowd.queue import rounds
from annotator.crowd.record import stored_state
from annotator.project import Project
from annotator.project.catalogue import first_file_name
from db.tables import Event, Image, Lease, LinkedOriginal, User
from db.vocabulary import EventKind, ImageState, LinkFault

FAULTS = {
    LinkFault.MISSING: "is missing",
    LinkFault.CHANGED: "has changed since it was imported",
    LinkFault.UNREADABLE: "cannot be read",
}
_IS_LOST = LinkedOriginal.fault.in_(LinkFault)  # unlike "is not null", this uses the index


class LostOriginalError(OSError):
    """A linked original is missing, changed or unreadable."""

    def __init__(self, path: str, fault: LinkFault) -> None:
        super().__init__(f"The linked file {path} {FAULTS[fault]}.")
        self.path, self.fault = path, fault

    def __reduce__(self) -> tuple[type, tuple[str, LinkFault]]:
        return type(self), (self.path, self.fault)  # so that it can leave a worker process


class LinkTarget(NamedTuple):
    """Where an image's original is, as in `LinkedOriginal`."""

    image_id: int
    path: str
    size: int
    stamp: int


class LostOriginal(NamedTuple):
    """An image's name, the path of its lost original, and what is wrong there."""

    file: str
    path: str
    fault: LinkFault


def stamp_of(status: os.stat_result) -> int:
    """A file's time of change, as the number that is stored to notice later changes."""
    return status.st_mtime_ns % 2**63  # a wild date must still fit the column


def check_stamp(path: str, size: int) -> int:
    """Return a linked file's stamp, or raise `LostOriginalError` if it is gone or resized."""
    try:
        status = Path(path).stat()
    except OSError as error:
        raise _lost_error(path, error) from error
    if not stat.S_ISREG(status.st_mode) or status.st_size != size:
        raise LostOriginalError(path, LinkFault.CHANGED)
    return stamp_of(status)


def read(path: str, size: int, sha256: str) -> bytes:
    """Read a linked file, or raise `LostOriginalError` if its bytes are not the image's."""
    check_stamp(path, size)
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise _lost_error(path, error) from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise LostOriginalError(path, LinkFault.CHANGED)
    return content


def mark_lost(session: Session, image_id: int, fault: LinkFault) -> None:
    session.execute(update(LinkedOriginal).filter_by(image_id=image_id).values(fault=fault))


def mark_found(session: Session, targets: Sequence[LinkTarget]) -> None:
    """Record where these originals are, and that they are no longer lost.

    Images that `set_aside_if_held` set aside come back, unless an admin has ruled on them since.
    """
    for target in targets:
        this = update(LinkedOriginal).filter_by(image_id=target.image_id)
        session.connection().execute(this, target._asdict() | {"fault": None})
    later = aliased(Event)
    overruled = exists().where(
        later.image_id == Event.image_id,
        later.kind.in_([EventKind.SET_ASIDE, EventKind.RESTORED]),
        later.id > Event.id,
    )
    set_aside = select(Event.image_id).where(
        Event.image_id.in_([target.image_id for target in targets]),
        Event.kind == EventKind.SET_ASIDE,
        Event.user_id.is_(None),
        ~overruled,
    )
    if events := [Event(kind=EventKind.RESTORED, image_id=i) for i in session.scalars(set_aside)]:
        stored_state.record(session, events)
        rounds.fit_budget(session)


def set_aside_if_held(project: Project, image_id: int, rater: User) -> None:
    """Set aside an image whose original is lost, if this rater holds it.

    Only the desk does this, or a mount that is down for a minute would empty the pool.
    """
    with project.write() as session:
        if session.get(Lease, (rater.id, image_id)):
            session.execute(
                update(Lease).filter_by(image_id=image_id).values(expires_at=clock.now())
            )
            if session.get_one(Image, image_id).state is not ImageState.UNUSABLE:
                stored_state.record(session, [Event(kind=EventKind.SET_ASIDE, image_id=image_id)])


def is_below(folder: Path | None, *, after: str = "") -> ColumnElement[bool]:
    """The SQL condition that a link lies below `folder`, or anywhere if that is None.

    It is a range of paths, so that the index is used. `after` moves the start of that range.
    """
    start = "" if folder is None else str(folder).removesuffix(os.sep) + os.sep
    return LinkedOriginal.path.between(after or start, start + chr(0x10FFFF))


def count_links(session: Session) -> tuple[int, int]:
    """How many originals are linked, and how many of those are lost."""
    counts = select(func.count(), func.count(LinkedOriginal.fault)).select_from(LinkedOriginal)
    everything, faulty = session.execute(counts).one()
    return everything, faulty


def list_lost(session: Session, folder: Path | None, limit: int) -> list[LostOriginal]:
    """The first `limit` lost originals below `folder`, or anywhere if that is None."""
    query = select(first_file_name(), LinkedOriginal.path, LinkedOriginal.fault).select_from(Image)
    query = query.join(LinkedOriginal).where(_IS_LOST, is_below(folder))
    return [
        LostOriginal._make(row) for row in session.execute(query.order_by(Image.id).limit(limit))
    ]


def lost_ids(project: Project) -> set[int]:
    with project.read() as session:
        return set(session.scalars(select(LinkedOriginal.image_id).where(_IS_LOST)))


def lost_problems(session: Session, folder: Path | None, limit: int) -> list[str]:
    """A line for a report about each of the first `limit` lost originals below `folder`."""
    return [
        f'The original of "{file}", {path}, {FAULTS[fault]}.'
        for file, path, fault in list_lost(session, folder, limit)
    ]


def lost_notice(session: Session) -> str | None:
    """The overview's warning about lost originals, if there are any."""
    if not (faulty := session.scalars(select(func.count()).where(_IS_LOST)).one()):
        return None
    return (
        f"Missing or changed: the linked original of {counted(faulty, 'image')}. "
        "See Linked files on the Import page, or run `fivefold check-originals`."
    )


def _lost_error(path: str, error: OSError) -> LostOriginalError:
    is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
    return LostOriginalError(path, LinkFault.MISSING if is_gone else LinkFault.UNREADABLE)
