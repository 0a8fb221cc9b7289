"""Adding images to a project: list, hash, check the names, then decode and commit in batches."""

import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from annotator.decoding import FORMAT_NAMES, BadFileError
from annotator.errors import FivefoldError
from annotator.intake import storage
from annotator.intake.clashes import Arrival, without_clashes
from annotator.intake.names import file_name
from annotator.intake.near_duplicates import Leaders
from annotator.intake.sources import Source, open_sources
from annotator.progress import Progress, unwatched
from annotator.project import Project, shuffle_key
from annotator.text import counted
from db.batches import batches
from db.tables import Image, ImageName

MAX_IMAGES = 1_000_000
BATCH = 64  # files to a transaction: a rater's save waits for one at most

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class ImageReport:
    added: int = 0  # new images
    aliases: int = 0  # new names for bytes that the project has
    known: int = 0  # files that brought nothing new
    problems: list[str] = field(default_factory=list)
    refused: int = 0  # files left out; one problem can speak for many
    ungrouped: int = 0  # names that the group pattern does not match

    @property
    def summary(self) -> str:
        added = f"Added {counted(self.added, 'image')}"
        if self.aliases:
            added += f" and {counted(self.aliases, 'more name')} for identical files"
        counts = [
            (self.known, "already in the project"),
            (self.refused, "not imported"),
            (self.ungrouped, "not matched by the group pattern"),
        ]
        rest = ", ".join(f"{counted(count, 'file')} {what}" for count, what in counts if count)
        return f"{added}. {rest}." if rest else f"{added}."


def add_images(
    project: Project,
    paths: Sequence[Path],
    *,
    prefix: str = "",
    group_pattern: str | None = None,
    progress: Progress = unwatched,
) -> ImageReport:
    """Import folders, zips and single files. Run it again to resume after an interruption."""
    if ".." in file_name(prefix).split("/"):
        raise FivefoldError('A prefix cannot hold "..". Use a plain name, such as batch2.')
    pattern = _compile(group_pattern)
    progress("Looking for images", 0, 0)
    with open_sources(paths, prefix, shutil.disk_usage(project.folder).free) as sources:
        files = [entry.file for source in sources for entry in source.entries]
        if not files and not any(source.refused for source in sources):
            raise FivefoldError(
                f"There is no {FORMAT_NAMES} image in {', '.join(map(str, paths[:3]))}. "
                "Name a folder, a zip or image files."
            )
        groups = _groups(files, pattern)
        with FileLock(project.lock_path("images")), ThreadPoolExecutor(os.cpu_count()) as threads:
            taken = _hashes_by_name(project, files)
            _check_room(project, new_names=len(set(files) - taken.keys()))
            run = _Run(project, threads, progress)
            arrivals = run.admit(sources, taken)
            run.commit(arrivals, groups)

    others = sum(len(source.refused) + len(source.other_pictures) for source in sources)
    return ImageReport(
        added=run.added,
        aliases=run.aliases,
        known=run.known,
        problems=run.problems,
        refused=others + len(files) - run.added - run.aliases - run.known,
        ungrouped=sum(arrival.file not in groups for arrival in arrivals) if pattern else 0,
    )


class _Run:
    """One import. It holds the lock, so no one else adds an image or a name meanwhile."""

    def __init__(self, project: Project, threads: ThreadPoolExecutor, progress: Progress) -> None:
        self.project, self.threads, self.progress = project, threads, progress
        self.seed = project.settings().seed
        self.added = self.aliases = self.known = 0
        self.problems: list[str] = []

    @cached_property
    def leaders(self) -> Leaders:
        with self.project.read() as session:
            return Leaders.load(session)

    def admit(self, sources: Sequence[Source], taken: dict[str, str]) -> list[Arrival]:
        """Hash every file, and keep those whose name is free or already theirs."""
        done, total = 0, sum(len(source.entries) for source in sources)
        admitted: list[Arrival] = []
        for source in sources:
            self.problems += source.problems()
            arrivals = []
            for entry, outcome in self._attempt(storage.content_hash, source.entries):
                if isinstance(outcome, BadFileError):
                    self.problems.append(f'"{entry.file}" in {source.title} {outcome}')
                else:
                    arrivals.append(Arrival(entry, source.title, outcome))
                done += 1
                if done % BATCH == 0 or done == total:
                    self.progress("Reading files", done, total)
            accepted, problems = without_clashes(arrivals, taken)
            taken.update((arrival.file, arrival.sha256) for arrival in accepted)
            admitted += accepted
            self.problems += problems
        return admitted

    def commit(self, arrivals: Sequence[Arrival], groups: dict[str, str]) -> None:
        # Of an image's names, the first that has a group gives it.
        by_hash = {a.sha256: groups[a.file] for a in reversed(arrivals) if a.file in groups}
        done = 0
        for batch in batches(arrivals, BATCH):
            self.progress("Adding images", done, len(arrivals))
            hashes = {arrival.sha256 for arrival in batch}
            with self.project.read() as session:
                query = select(Image.sha256, Image.id).where(Image.sha256.in_(hashes))
                ids = {row.sha256: row.id for row in session.execute(query)}
            stored = self._store([arrival for arrival in batch if arrival.sha256 not in ids])
            if stored:
                self.leaders.index()  # the slow part, kept out of the transaction
            with self.project.write() as session:
                ids |= {image.sha256: self._insert(session, image) for image in stored}
                self._name(session, batch, ids, new=len(stored))
                if grouped := [{"id": ids[h], "group": by_hash[h]} for h in ids if h in by_hash]:
                    session.execute(update(Image), grouped)
            done += len(batch)
        self.progress("Adding images", done, len(arrivals))

    def _store(self, arrivals: Sequence[Arrival]) -> list[storage.Stored]:
        def store(arrival: Arrival) -> storage.Stored:
            return storage.store(self.project, arrival.entry, arrival.sha256)

        distinct = {arrival.sha256: arrival for arrival in arrivals}.values()
        try:
            outcomes = {a.sha256: outcome for a, outcome in self._attempt(store, distinct)}
            stored = [image for image in outcomes.values() if isinstance(image, storage.Stored)]
            storage.sync_folders(self.project, stored)
        except OSError as error:
            raise FivefoldError(
                f"Images cannot be saved in {self.project.folder}: {error.strerror or error}. "
                "Mend that and add them again; the import goes on where it stopped."
            ) from error
        self.problems += [
            f'"{arrival.file}" in {arrival.source} {outcomes[arrival.sha256]}'
            for arrival in arrivals
            if isinstance(outcomes[arrival.sha256], BadFileError)
        ]
        return stored

    def _insert(self, session: Session, stored: storage.Stored) -> int:
        image = Image(
            sha256=stored.sha256,
            suffix=stored.suffix,
            width=stored.width,
            height=stored.height,
            shuffle=shuffle_key(self.seed, stored.sha256),
            signature=stored.signature,
            near_duplicate_of=self.leaders.nearest(stored.signature),
        )
        session.add(image)
        session.flush()
        if image.near_duplicate_of is None:
            self.leaders.add(image.id, stored.signature)
        return image.id

    def _name(self, session: Session, batch: list[Arrival], ids: dict[str, int], new: int) -> None:
        """Give images their names, and count the batch. `new` of the images had none."""
        readable = [arrival for arrival in batch if arrival.sha256 in ids]
        names = {arrival.file: ids[arrival.sha256] for arrival in readable}
        for file in session.scalars(select(ImageName.file).where(ImageName.file.in_(names))):
            del names[file]
        session.add_all(ImageName(file=file, image_id=image_id) for file, image_id in names.items())
        self.added += new
        self.aliases += len(names) - new
        self.known += len(readable) - len(names)

    def _attempt(
        self, work: Callable[[T], R], items: Iterable[T]
    ) -> Iterator[tuple[T, R | BadFileError]]:
        """`work` on all cores, in order, and never more than a batch ahead."""

        def attempt(item: T) -> tuple[T, R | BadFileError]:
            try:
                return item, work(item)
            except BadFileError as error:
                return item, BadFileError(str(error))  # the traceback would keep the file's bytes

        for batch in batches(items, BATCH):
            yield from self.threads.map(attempt, batch)


def _compile(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(unicodedata.normalize("NFC", pattern)) if pattern else None
    except re.error as error:
        raise FivefoldError(
            f'The group pattern "{pattern}" is not a regular expression: {error}. '
            'For example, "^([^/]+)/" makes each top folder a group.'
        ) from None


def _groups(files: Sequence[str], pattern: re.Pattern[str] | None) -> dict[str, str]:
    """The group of each name that has one."""
    if pattern is None or not files:
        return {}
    part = min(pattern.groups, 1)
    matches = ((file, pattern.search(file)) for file in files)
    if groups := {file: match[part] for file, match in matches if match and match[part]}:
        return groups
    # Going on could split groups across the hold-out, which a second import cannot undo.
    raise FivefoldError(
        f'The group pattern "{pattern.pattern}" matches none of the names, which look like '
        f'"{files[0]}". Change it or leave it out. Nothing was imported.'
    )


def _hashes_by_name(project: Project, files: Iterable[str]) -> dict[str, str]:
    query = select(ImageName.file, Image.sha256).join(Image)
    with project.read() as session:
        return {
            file: sha256
            for batch in batches(files)
            for file, sha256 in session.execute(query.where(ImageName.file.in_(batch)))
        }


def _check_room(project: Project, new_names: int) -> None:
    """Counts names rather than contents, so that the answer comes before any file is read."""
    with project.read() as session:
        present = session.scalars(select(func.count(Image.id))).one()
    if present + new_names > MAX_IMAGES:
        raise FivefoldError(
            f"A project holds {MAX_IMAGES:,} images at most. This one has {present:,}, and the "
            f"import brings {new_names:,}. Add fewer, or start another project."
        )
