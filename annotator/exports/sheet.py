"""What every format makes of a snapshot, and how it is written as CSV."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from learning.atomic import atomic_write

ROWS_AT_ONCE = 2000  # fetched from the database


@dataclass(frozen=True)
class ExportReport:
    rows: int
    summary: str


@dataclass(frozen=True)
class Sheet:
    """The report is ready at once. `rows` is lazy, and needs its session to stay open."""

    header: Sequence[str]
    rows: Iterator[Sequence[str | int | None]]  # None is an empty cell
    report: ExportReport


def short(number: float | None) -> str | None:
    """A number without the noise in a float's last digits."""
    return None if number is None else f"{number:.10g}"


def write_csv(sheet: Sheet, out: Path) -> None:
    with atomic_write(out) as file:
        writer = csv.writer(_Lines(file))
        writer.writerow(sheet.header)
        writer.writerows(sheet.rows)


@dataclass(frozen=True)
class _Lines:
    """Ends rows with LF. Asked to do so, Python 3.11's `csv` leaves a CR in a cell unquoted."""

    file: BinaryIO

    def write(self, row: str) -> None:
        self.file.write(row.removesuffix("\r\n").encode() + b"\n")
