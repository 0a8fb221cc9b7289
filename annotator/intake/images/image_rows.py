"""Making a batch of files count: the rows of its images, names, groups and links, all at once."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.queue import holdout
from annotator.images import linked
from annotator.intake import removed_names
from annotator.intake.images import known_files
from annotator.intake.images.groups import Grouping
from annotator.intake.images.near_duplicates import Leaders, signatures
from annotator.intake.images.report import Examples, ImageReport
from annotator.intake.images.sources import Entry
from annotator.intake.images.storage import Stored
from annotator.project import Project, shuffle_key
from db.columns import Base
from db.tables import Image, ImageName, LinkedOriginal, RemovedImage

Row = dict[str, object]


@dataclass
class Batch:
    """Files on their way in, without their bytes."""

    size: int = 0  # refused files included
    files: list[tuple[Entry, str]] = field(default_factory=list)  # each with its hash
    names: dict[str, str] = field(default_factory=dict)  # the hash for each name that is new
    new: dict[str, Future[Stored | str]] = field(default_factory=dict)  # by hash; text is a fault
    found: dict[int, Entry] = field(default_factory=dict)  # lost originals, by image id
    copied_in: dict[int, Future[Path]] = field(default_factory=dict)  # linked ones, by image id
    removed: dict[str, str] = field(default_factory=dict)  # the hash for each name of such an image
    read: list[known_files.Fingerprint] = field(default_factory=list)


class Committer:
    """Works everything out beforehand, so that raters wait for a few inserts and no more."""

    def __init__(
        self, project: Project, report: ImageReport, group_of: Grouping | None, *, link: bool
    ) -> None:
        self._project, self._report, self._group_of, self._link = project, report, group_of, link
        self._seed = project.settings().seed
        self._near_duplicates = self._found = 0
        self._regroups = False  # any image that the project already had
        self._blank, self._see_through = Examples(), Examples()
        with project.read() as session:
            # Stored predictions go by id, so that of a removed image is never given again.
            ids = (select(func.max(column)) for column in (Image.id, RemovedImage.image_id))
            self._last_id = max(session.scalar(query) or 0 for query in ids)
        self._is_grouped = bytearray(self._last_id + 1)  # by this import, for each image id

    def commit(self, batch: Batch, stored: Mapping[str, Stored]) -> None:
        """`stored` holds, by hash, those of the batch's new images that proved good."""
        hashes = [sha256 for _, sha256 in batch.files]
        with self._project.read() as session:
            query = select(Image.id, Image.sha256, Image.group).where(Image.sha256.in_(hashes))
            present = session.execute(query).all()
        ids = {row.sha256: row.id for row in present}
        groups = {row.id: row.group for row in present}
        new = {sha256: image for sha256, image in stored.items() if sha256 not in ids}
        ids |= {sha256: self._last_id + place for place, sha256 in enumerate(new, start=1)}
        self._last_id += len(new)
        self._is_grouped += bytes(len(new))

        files = [(entry, ids[sha256]) for entry, sha256 in batch.files if sha256 in ids]
        names = [{"file": f, "image_id": ids[h]} for f, h in batch.names.items() if h in ids]
        regrouped = [{"id": i, "group": g} for i, g in self._groups(files) if g != groups.get(i)]
        self._regroups |= any(row["id"] in groups for row in regrouped)
        images = self._images(new, ids)
        if names or regrouped or batch.found or batch.copied_in or batch.removed or batch.read:
            with self._project.write() as session:
                _insert(session, Image, images)
                _insert(session, ImageName, names)
                if self._link:
                    first = {image_id: entry for entry, image_id in reversed(files)}
                    places = _places({ids[sha256]: first[ids[sha256]] for sha256 in new})
                    _insert(session, LinkedOriginal, [place._asdict() for place in places])
                if regrouped:
                    session.execute(update(Image), regrouped)
                session.execute(delete(RemovedImage).where(RemovedImage.sha256.in_(new)))
                self._mend(session, batch)
                removed_names.remember(session, batch.removed)
                known_files.remember(session, batch.read)
        self._report.added += len(new)
        self._report.aliases += len(names) - len(new)
        self._report.known += len(files) - len(names)
        first_names = {sha256: entry.file for entry, sha256 in reversed(batch.files)}
        for sha256, image in new.items():
            if image.is_blank:
                self._blank.add(first_names[sha256])
            elif image.is_see_through:
                self._see_through.add(first_names[sha256])

    def notes(self) -> Iterator[str]:
        if blank := self._blank.count:
            yield (
                f"Blank, in one flat colour: {counted(blank, 'new image')} ({self._blank}). "
                "Raters and the model will see nothing there. Check those files, or remove them."
            )
        if pale := self._see_through.count:
            yield (
                f"Pale, since the file declares most of the picture partly transparent: "
                f"{counted(pale, 'new image')} ({self._see_through}). If the fourth band is "
                "really something else, such as infrared, remove the image and add it without "
                "that band."
            )
        if self._near_duplicates:
            yield f"Near-duplicates among the new images: {self._near_duplicates:,}."
        if self._regroups:
            with self._project.read() as session:
                late = holdout.late_groups_notice(session)
            yield from filter(None, [late])
        if self._found:
            yield f"Found the originals of {counted(self._found, 'linked image')}."

    @cached_property
    def _leaders(self) -> Leaders:
        with self._project.read() as session:
            return Leaders.load(session)

    def _groups(self, files: Iterable[tuple[Entry, int]]) -> Iterator[tuple[int, str]]:
        """Of an image's names, the first that has a group gives it."""
        if self._group_of is None:
            return
        for entry, image_id in files:
            group = self._group_of(entry.file)
            self._report.ungrouped += group is None
            if group and not self._is_grouped[image_id]:
                self._is_grouped[image_id] = True
                yield image_id, group

    def _images(self, new: Mapping[str, Stored], ids: Mapping[str, int]) -> list[Row]:
        if not new:
            return []
        vectors = signatures([stored.miniature for stored in new.values()])
        leaders = self._leaders.place([ids[sha256] for sha256 in new], vectors)
        self._near_duplicates += len(leaders) - leaders.count(None)
        return [
            {
                "id": ids[sha256],
                "sha256": sha256,
                "suffix": stored.suffix,
                "width": stored.width,
                "height": stored.height,
                "shuffle": shuffle_key(self._seed, sha256),
                "signature": vector.tobytes(),
                "near_duplicate_of": leader,
            }
            for (sha256, stored), vector, leader in zip(new.items(), vectors, leaders, strict=True)
        ]

    def _mend(self, session: Session, batch: Batch) -> None:
        """Lost originals are linked at their new place, and those that were copied need no link."""
        if batch.found:
            linked.note_found(session, _places(batch.found))
            self._found += len(batch.found)
        if batch.copied_in:
            links = delete(LinkedOriginal).where(LinkedOriginal.image_id.in_(batch.copied_in))
            self._report.copied_in += session.connection().execute(links).rowcount


def _insert(session: Session, table: type[Base], rows: list[Row]) -> None:
    if rows:
        session.connection().execute(insert(table), rows)


def _places(entries: Mapping[int, Entry]) -> list[linked.Place]:
    return [linked.Place(key, it.path, it.size, it.stamp) for key, it in entries.items()]
