"""A worksheet's merged cells, which openpyxl leaves out when it reads row by row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO
from xml.parsers import expat

from openpyxl.worksheet.cell_range import CellRange

from annotator.intake.tables.raw_table import RawRow


def read_ranges(sheet: IO[bytes]) -> list[CellRange]:
    """The merged ranges in a worksheet's XML. They come after its rows."""
    ranges = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            ranges.append(CellRange(attributes["ref"]))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(sheet)
    return ranges


def fill_merged_headings(
    raw_rows: Iterable[RawRow], ranges: Iterable[CellRange]
) -> Iterator[RawRow]:
    """The rows, with each range's value in all of its first column, as suits a heading."""
    rows = dict(raw_rows)
    for merged in ranges:
        column, top = merged.min_col - 1, rows.get(merged.min_row, [])
        if column < len(top):
            for number in range(merged.min_row + 1, min(merged.max_row, max(rows)) + 1):
                rows[number] += [""] * (column + 1 - len(rows[number]))
                rows[number][column] = top[column]
    return iter(rows.items())


def fill_merged(raw_rows: Iterable[RawRow], ranges: Iterable[CellRange]) -> Iterator[RawRow]:
    """The rows, with the value of each range's first cell in all of its cells.

    An empty row stays empty. A range that starts above the first of `raw_rows` is ignored.
    """
    starting = defaultdict(list)
    for merged in ranges:
        starting[merged.min_row].append(merged)
    held: dict[int, tuple[int, str]] = {}  # by column, from 0: a range's last row and its value
    for number, cells in raw_rows:
        for merged in starting.get(number, ()):
            for column in range(merged.min_col - 1, min(merged.max_col, len(cells))):
                held[column] = merged.max_row, cells[merged.min_col - 1]
        if held and any(map(str.strip, cells)):
            for column, (last_row, value) in held.items():
                if number <= last_row:
                    cells[column] = value
        yield number, cells
