"""Rows as CSV that a spreadsheet can open without running any of it."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, BinaryIO

from annotator.base.spreadsheet import escape_file, escape_text
from annotator.exports.sheet import Column, Kind, Row


def write_csv(file: BinaryIO, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    spellers = [_speller(column) for column in columns]
    writer = csv.writer(_Lines(file))
    writer.writerow(escape_text(column.name) for column in columns)
    writer.writerows(
        [None if cell is None else spell(cell) for spell, cell in zip(spellers, row, strict=True)]
        for row in rows
    )


def _speller(column: Column) -> Callable[[Any], object]:
    spellers: dict[Kind, Callable[[Any], object]] = {
        Kind.FILE: escape_file,
        Kind.TEXT: escape_text,
        Kind.INTEGER: int,
        Kind.NUMBER: f"{{:{column.spec}}}".format,
        Kind.TIME: _iso,
    }
    return spellers[column.kind]


def _iso(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


@dataclass(frozen=True)
class _Lines:
    """Ends rows with LF. Asked to do so, Python 3.11's `csv` leaves a CR in a cell unquoted."""

    file: BinaryIO

    def write(self, row: str) -> None:
        self.file.write(row.removesuffix("\r\n").encode() + b"\n")
