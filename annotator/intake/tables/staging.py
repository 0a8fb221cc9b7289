"""A table's checked rows on their way in: gathered by image, reconciled, and taken in batches."""

import pickle
import sqlite3
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Generic, Self, TypeVar

from annotator.intake.tables.cells import listed
from annotator.progress import Progress
from annotator.text import abridged, counted

BATCH_CELLS = 2000

Shown = dict[str, str | float | None]  # a row for a person to check, by heading


@dataclass(frozen=True)
class Entry:
    """A row that was understood, and whose image was found."""

    number: int
    image_id: int
    file: str

    def shown(self, names: Mapping[int, str]) -> Shown:
        return {"file": self.file}


E = TypeVar("E", bound=Entry)
K = TypeVar("K")
V = TypeVar("V")


class Staged(Generic[E]):
    """Entries sorted by image in a temporary database, as millions would not fit in memory."""

    def __init__(self) -> None:
        self._spool = sqlite3.connect("")
        self._spool.execute(
            "CREATE TABLE entries (image, number, entry, PRIMARY KEY (image, number)) WITHOUT ROWID"
        )
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, entry: E) -> None:
        row = entry.image_id, entry.number, pickle.dumps(entry)
        self._spool.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
        self.size += 1

    def by_image(self) -> Iterator[list[E]]:
        rows = self._spool.execute("SELECT image, entry FROM entries ORDER BY image, number")
        for _, of_image in groupby(rows, itemgetter(0)):
            yield [pickle.loads(entry) for _, entry in of_image]

    def batches(
        self, attributes: int, step: str, progress: Progress, *, long: bool = False
    ) -> Iterator[dict[int, list[E]]]:
        """Entries by image id, for a short transaction. An image is never split over two."""
        batch: dict[int, list[E]] = {}
        done = cells = 0
        for entries in self.by_image():
            batch[entries[0].image_id] = entries
            done += len(entries)
            cells += max(len(entries), attributes) if long else len(entries) * attributes
            if cells >= BATCH_CELLS or done == self.size:
                yield batch
                batch, cells = {}, 0
                progress(step, done, self.size)

    def repeats(
        self,
        values: Callable[[E], Mapping[K, V]],
        author: Callable[[E], Hashable] = lambda _: None,
    ) -> Iterator[tuple[E, int]]:
        """Each entry that contradicts an earlier one of its name and author, and that one's row."""
        for entries in self.by_image():
            said: dict[tuple[str, Hashable], dict[K, tuple[V, int]]] = {}
            for entry in entries:
                earlier = said.setdefault((entry.file, author(entry)), {})
                for key, value in values(entry).items():
                    first, number = earlier.setdefault(key, (value, entry.number))
                    if first != value:
                        yield entry, number
                        break


def reconcile(claims: Sequence[Mapping[K, V]]) -> tuple[dict[K, V], set[K]]:
    """What the names of one image agree on, and the keys on which they conflict."""
    merged = {key: value for claim in claims for key, value in claim.items()}
    conflicts = {key for claim in claims for key, value in claim.items() if value != merged[key]}
    return {key: value for key, value in merged.items() if key not in conflicts}, conflicts


class Conflicts:
    """The images whose names disagree, for the report."""

    _SHOWN = 10

    def __init__(self) -> None:
        self._count = 0
        self._examples: list[str] = []

    def add(self, entries: Sequence[Entry], columns: Sequence[str]) -> None:
        self._count += 1
        if len(self._examples) < self._SHOWN:
            files = sorted({entry.file for entry in entries})
            self._examples.append(f"{listed(files)} on {', '.join(columns)}")

    def notes(self) -> list[str]:
        if not self._count:
            return []
        return [
            f"For {counted(self._count, 'image')} with several names the rows conflict, "
            f"so those values stay unset: {abridged(self._examples, self._count, '; ')}."
        ]
