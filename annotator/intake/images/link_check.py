"""Looking for linked originals: where they were, or where their folder has moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import Session

from annotator.base.disk_threads import DiskThreads
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress
from annotator.base.text import counted
from annotator.images import linked
from annotator.images.linked import LinkTarget, LostOriginalError
from annotator.intake.images import known_files
from annotator.intake.images.report import MAX_PROBLEMS
from annotator.intake.images.sources import is_unicode
from annotator.project import Project
from db.tables import Image, LinkedOriginal
from db.vocabulary import LinkFault

BATCH = 256
_ADVICE = (
    "Put the files back and check again. If their folder has moved, relink it; "
    "if they are gone for good, remove the images."
)


@dataclass(frozen=True)
class LinkReport:
    """The result of a check or a relink: a summary, and a line for each lost original."""

    summary: str
    problems: list[str]


@dataclass(frozen=True)
class _Link:
    target: LinkTarget
    fault: LinkFault | None
    sha256: str


def check_originals(project: Project, progress: Progress = no_progress) -> LinkReport:
    """Find out which linked originals are lost, and which are back."""
    update_links(project, None, progress=progress)
    with project.read() as session:
        return _report(session, "")


def relink(project: Project, old: Path, new: Path, progress: Progress = no_progress) -> LinkReport:
    """Point the links below `old` to `new`. A link changes only if its file is there."""
    old, new = old.resolve(), new.resolve()
    if not new.is_dir() or not is_unicode(str(new)):
        raise FivefoldError(f"There is no folder {new} that can be linked. Check the path.")
    with project.read() as session:
        if not _count_links(session, old):
            example = session.scalar(select(LinkedOriginal.path).limit(1))
            hint = f"The links look like {example}." if example else "The project has no links."
            raise FivefoldError(f"No original is linked below {old}. {hint}")
    moved = update_links(project, old, new, progress)
    with project.read() as session:
        return _report(session, f"Relinked {counted(moved, 'image')}. ")


def update_links(
    project: Project, folder: Path | None, new: Path | None = None, progress: Progress = no_progress
) -> int:
    """Check the links below `folder`, store what changed, and return how many moved to `new`."""

    def find(link: _Link) -> LinkTarget | LinkFault:
        if folder and new:
            there = _check_file(link, str(new / Path(link.target.path).relative_to(folder)))
            if isinstance(there, LinkTarget):
                return there
        return _check_file(link, link.target.path)

    with project.read() as session:
        done, moved, total = 0, 0, _count_links(session, folder)
    with DiskThreads() as disk:
        for links in _link_batches(project, folder):
            progress("Checking linked originals", done, total)
            changes = [
                (link, outcome)
                for link, outcome in zip(links, disk.each(find, links), strict=True)
                if outcome != (link.fault or link.target)
            ]
            if changes:
                with project.write_batch() as session:
                    _store_changes(session, changes)
            done += len(links)
            moved += sum(
                isinstance(it, LinkTarget) and it.path != was.target.path for was, it in changes
            )
    return moved


def _check_file(link: _Link, path: str) -> LinkTarget | LinkFault:
    """Look for a link's original at `path`, and return its target there or what is wrong.

    A file whose size and time are unchanged is not read: its hash is checked whenever it is used.
    """
    try:
        stamp = linked.check_stamp(path, link.target.size)
        if stamp != link.target.stamp or link.fault not in (None, LinkFault.MISSING):
            linked.read(path, link.target.size, link.sha256)
    except LostOriginalError as error:
        return error.fault
    return link.target._replace(path=path, stamp=stamp)


def _store_changes(
    session: Session, changes: Sequence[tuple[_Link, LinkTarget | LinkFault]]
) -> None:
    found = {link.sha256: outcome for link, outcome in changes if isinstance(outcome, LinkTarget)}
    linked.mark_found(session, list(found.values()))
    known_files.remember(
        session, (known_files.Fingerprint(p.path, p.size, p.stamp, h) for h, p in found.items())
    )
    for link, outcome in changes:
        if isinstance(outcome, LinkFault):
            linked.mark_lost(session, link.target.image_id, outcome)


def _link_batches(project: Project, folder: Path | None) -> Iterator[list[_Link]]:
    """The links below `folder`. Each batch has its own snapshot, as the check can take hours."""
    order = (LinkedOriginal.path, LinkedOriginal.image_id)
    query = select(LinkedOriginal, Image.sha256).join(Image).order_by(*order).limit(BATCH)
    rest = query.where(linked.is_below(folder))
    while True:
        with project.read() as session:
            links = [
                _Link(LinkTarget(row.image_id, row.path, row.size, row.stamp), row.fault, sha256)
                for row, sha256 in session.execute(rest)
            ]
        if not links:
            return
        yield links
        last = links[-1].target
        later = tuple_(*order) > (last.path, last.image_id)
        rest = query.where(linked.is_below(folder, after=last.path), later)


def _count_links(session: Session, folder: Path | None) -> int:
    below = select(func.count(LinkedOriginal.image_id)).where(linked.is_below(folder))
    return session.scalars(below).one()


def _report(session: Session, done: str) -> LinkReport:
    everything, lost = linked.count_links(session)
    summary = f"{done}{everything - lost:,} of {counted(everything, 'linked original')} in place."
    problems = linked.lost_problems(session, None, MAX_PROBLEMS)
    return LinkReport(f"{summary} {_ADVICE}" if lost else summary, problems)
