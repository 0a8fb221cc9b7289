"""Looking for linked originals: where they were, or where their folder has moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import Session

from annotator.base.disk_threads import DiskThreads
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.images import linked
from annotator.images.linked import LostOriginalError, Place
from annotator.intake.images import known_files
from annotator.intake.images.report import MAX_PROBLEMS
from annotator.intake.images.sources import is_unicode
from annotator.project import Project
from db.tables import Image, LinkedOriginal
from db.vocabulary import Fault

BATCH = 256
_ADVICE = (
    "Put the files back and check again. If their folder has moved, relink it; "
    "if they are gone for good, remove the images."
)


@dataclass(frozen=True)
class LinkReport:
    summary: str
    problems: list[str]


@dataclass(frozen=True)
class _Link:
    place: Place
    fault: Fault | None
    sha256: str


def check_originals(project: Project, progress: Progress = unwatched) -> LinkReport:
    """Find out which linked originals are lost, and which are back."""
    examine(project, None, progress=progress)
    with project.read() as session:
        return _report(session, "")


def relink(project: Project, old: Path, new: Path, progress: Progress = unwatched) -> LinkReport:
    """Follow the originals from one folder to another. Only those that are there are changed."""
    old, new = old.resolve(), new.resolve()
    if not new.is_dir() or not is_unicode(str(new)):
        raise FivefoldError(f"There is no folder {new} that can be linked. Check the path.")
    with project.read() as session:
        if not _count(session, old):
            example = session.scalar(select(LinkedOriginal.path).limit(1))
            hint = f"The links look like {example}." if example else "The project has no links."
            raise FivefoldError(f"No original is linked below {old}. {hint}")
    moved = examine(project, old, new, progress)
    with project.read() as session:
        return _report(session, f"Relinked {counted(moved, 'image')}. ")


def examine(
    project: Project, folder: Path | None, new: Path | None = None, progress: Progress = unwatched
) -> int:
    """Bring the links below `folder` up to date; returns how many now lead to `new`."""

    def find(link: _Link) -> Place | Fault:
        if folder and new:
            there = _find(link, str(new / Path(link.place.path).relative_to(folder)))
            if isinstance(there, Place):
                return there
        return _find(link, link.place.path)

    with project.read() as session:
        done, moved, total = 0, 0, _count(session, folder)
    with DiskThreads() as disk:
        for links in _batches(project, folder):
            progress("Checking linked originals", done, total)
            changes = [
                (link, outcome)
                for link, outcome in zip(links, disk.each(find, links), strict=True)
                if outcome != (link.fault or link.place)
            ]
            if changes:
                with project.write_batch() as session:
                    _store(session, changes)
            done += len(links)
            moved += sum(isinstance(it, Place) and it.path != was.place.path for was, it in changes)
    return moved


def _find(link: _Link, path: str) -> Place | Fault:
    """A file with the size and time that it had is not read. Whoever uses it checks its hash."""
    try:
        stamp = linked.look(path, link.place.size)
        if stamp != link.place.stamp or link.fault not in (None, Fault.MISSING):
            linked.read(path, link.place.size, link.sha256)
    except LostOriginalError as error:
        return error.fault
    return link.place._replace(path=path, stamp=stamp)


def _store(session: Session, changes: Sequence[tuple[_Link, Place | Fault]]) -> None:
    found = {link.sha256: outcome for link, outcome in changes if isinstance(outcome, Place)}
    linked.note_found(session, list(found.values()))
    known_files.remember(
        session, (known_files.Fingerprint(p.path, p.size, p.stamp, h) for h, p in found.items())
    )
    for link, outcome in changes:
        if isinstance(outcome, Fault):
            linked.note_lost(session, link.place.image_id, outcome)


def _batches(project: Project, folder: Path | None) -> Iterator[list[_Link]]:
    """Each in a snapshot of its own, as reading the files can take hours."""
    key = (LinkedOriginal.path, LinkedOriginal.image_id)
    query = select(LinkedOriginal, Image.sha256).join(Image).order_by(*key).limit(BATCH)
    rest = query.where(linked.is_below(folder))
    while True:
        with project.read() as session:
            links = [
                _Link(Place(row.image_id, row.path, row.size, row.stamp), row.fault, sha256)
                for row, sha256 in session.execute(rest)
            ]
        if not links:
            return
        yield links
        last = links[-1].place
        later = tuple_(*key) > (last.path, last.image_id)
        rest = query.where(linked.is_below(folder, after=last.path), later)


def _count(session: Session, folder: Path | None) -> int:
    below = select(func.count(LinkedOriginal.image_id)).where(linked.is_below(folder))
    return session.scalars(below).one()


def _report(session: Session, done: str) -> LinkReport:
    everything, lost = linked.count(session)
    summary = f"{done}{everything - lost:,} of {counted(everything, 'linked original')} in place."
    problems = linked.complaints(session, None, MAX_PROBLEMS)
    return LinkReport(f"{summary} {_ADVICE}" if lost else summary, problems)
