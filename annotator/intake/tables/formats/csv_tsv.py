"""Reading CSV and TSV."""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from annotator.intake.tables import raw_table
from annotator.intake.tables.headers import ExpectedTable
from annotator.intake.tables.messages import table_error
from annotator.intake.tables.raw_table import RawRow, RawTable, check_size

MAX_LINE_LENGTH = 1_000_000

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_DECIMAL_COMMA = re.compile(r"\d*,\d+")
_SAMPLE_ROWS = 1000  # that are searched for a decimal comma


@contextmanager
def read(path: Path, expected: ExpectedTable) -> Iterator[RawTable]:
    """Open a CSV or TSV file.

    The separator is the one that gives the best header, so no row of data can mislead.
    """
    found = [
        (expected.mismatch(header), header, separator)
        for separator in _SEPARATORS
        for header in expected.find_headers(_raw_rows(path, separator, strict=False))
    ]
    if not found:
        raise table_error(
            path.name,
            'there is no header with a "file" column. Start the table with a row like '
            '"file,sunny,foggy", with commas, semicolons or tabs between the columns.',
        )
    _, header, separator = min(found)
    top = header[0]
    filled = (cells for _, cells in islice(_raw_rows(path, separator), top, None) if any(cells))
    size = sum(1 for _ in islice(filled, raw_table.MAX_ROWS + 1))
    check_size(path.name, size)
    with closing(_raw_rows(path, separator)) as raw_rows:
        yield RawTable(
            header,
            islice(raw_rows, top, None),
            size,
            f"Text with {_SEPARATORS[separator]} between the columns, and its header in row {top}.",
            locate=lambda number: f"row {number}",
            decimal_commas=separator == ";" and _shows_decimal_commas(path),
        )


def _shows_decimal_commas(path: Path) -> bool:
    rows = islice(_raw_rows(path, ";"), _SAMPLE_ROWS)
    return any(_DECIMAL_COMMA.fullmatch(cell) for _, cells in rows for cell in cells)


def _raw_rows(path: Path, separator: str, *, strict: bool = True) -> Generator[RawRow]:
    """Yield the rows, numbered as a spreadsheet would.

    Unless `strict`, an open quote swallows what follows, and is no error.
    """
    number = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = _lines(path, file)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
            for number, cells in enumerate(reader, 1):
                yield number, cells
    except UnicodeDecodeError:
        raise table_error(
            path.name, 'it is not UTF-8 text. Save it as "CSV UTF-8", or as .xlsx.'
        ) from None
    except csv.Error as error:
        if strict:
            raise table_error(
                f"{path.name}, row {number + 1}",
                f"it cannot be split into cells ({error}). Look for a stray quotation mark.",
            ) from None


def _lines(path: Path, file: IO[str]) -> Iterator[str]:
    """Yield the lines, but refuse a huge one before it is read whole: that file is no table."""
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise table_error(
                path.name,
                f"it has a line of more than {MAX_LINE_LENGTH:,} characters, so it is no table. "
                "Check that it is the right file.",
            )
        yield line
