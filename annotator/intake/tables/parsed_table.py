"""Parsing a table's rows, whatever file they come from, and collecting their errors."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress
from annotator.base.spreadsheet import unescape_text
from annotator.base.text import counted, fold
from annotator.intake.tables.formats import open_raw_table
from annotator.intake.tables.headers import ExpectedTable
from annotator.intake.tables.messages import BadRowError, quoted, table_error
from annotator.intake.tables.raw_table import RawTable
from annotator.intake.tables.scale import Scales
from annotator.intake.tables.table_row import TableRow

_ERRORS_SHOWN = 5
_PROGRESS_EVERY = 5000  # rows

T = TypeVar("T")


class ParsedTable:
    """A table whose header is known. Its rows can be read once, and their errors add up."""

    def __init__(self, name: str, raw: RawTable, expected: ExpectedTable) -> None:
        self._name, self.raw = name, raw
        self._header_number, self._header = raw.header
        self._columns = expected.columns(self._header)
        # By column. One without a heading is the index that pandas and R write, or a margin.
        self.headings = {
            column: unescape_text(heading)
            for column, heading in zip(self._columns, self._header, strict=True)
            if column
        }
        self.rows_read = 0
        self.is_truncated = False
        self._errors: list[tuple[int, BadRowError]] = []
        self._error_count = 0

    def check_columns(self, columns: Collection[str]) -> list[str]:
        """Refuse a header that has one of `columns` twice, and return its other headings."""
        for column, count in Counter(self._columns).items():
            if count > 1 and column in columns:
                raise self.header_error(
                    f"{count} columns are called {quoted(self.headings[column])}. Keep one."
                )
        return [heading for column, heading in self.headings.items() if column not in columns]

    def notes(self) -> list[str]:
        renamed = [f'{quoted(h)} as "{c}"' for c, h in self.headings.items() if fold(h) != c]
        notes = [*self.raw.notes, *([f"Read {', '.join(renamed)}."] if renamed else [])]
        return notes + self.raw.unnamed_columns.notes(self.raw.locate)

    def parse(
        self,
        read_row: Callable[[TableRow], T],
        progress: Progress = no_progress,
        limit: int | None = None,
    ) -> Iterator[T]:
        """Yield `read_row` of each row, up to `limit` rows.

        A bad row is recorded and skipped, so call `raise_errors` afterwards.
        """
        width, size = len(self._columns), self.raw.size
        has_unnamed = not all(self._columns)
        for done, (number, unstripped) in enumerate(self.raw.rows):
            if done % _PROGRESS_EVERY == 0:
                progress("Checking the table", min(done, size), size)
            cells = [cell.strip() for cell in unstripped]
            # Tables that were joined end to end repeat their header.
            if not any(cells) or cells[:width] == self._header:
                continue
            if self.rows_read == limit:
                self.is_truncated = True
                return
            self.rows_read += 1
            try:
                if any(cells[width:]):
                    raise BadRowError(
                        f"it has more cells than the header's {width}",
                        'Head every column, and put a value that holds the separator in "quotes".',
                    )
                if has_unnamed:
                    self.raw.unnamed_columns.add(number, cells, self._columns)
                by_column = dict(zip_longest(self._columns, cells[:width], fillvalue=""))
                yield read_row(TableRow(number, by_column, self.headings, self.raw.decimal_commas))
            except BadRowError as error:
                self.add_error(number, error)

    def add_error(self, number: int, error: BadRowError) -> None:
        """Count a bad row. Only the first few are kept for the message."""
        self._error_count += 1
        errors = sorted([*self._errors, (number, error)], key=lambda numbered: numbered[0])
        self._errors = errors[:_ERRORS_SHOWN]

    def contradiction_error(self, file: str, first_row: int) -> BadRowError:
        """The error for a row that gives `file` other values than `first_row` did."""
        advice = "Keep the row that is right."
        if self.raw.from_label_studio and "rater" not in self.headings:
            advice = "Annotations that differ are not agreed labels: import them as ratings."
        return BadRowError(
            f"{quoted(file)} has other values in {self.raw.locate(first_row)}", advice
        )

    def raise_errors(self) -> None:
        """Raise one error that lists the bad rows, if there are any."""
        if not self._errors:
            return
        lines = [f"{self._where(number)}: {error.cause}." for number, error in self._errors]
        if more := self._error_count - len(self._errors):
            lines.append(f"And {counted(more, 'more bad row')}.")
        advice = dict.fromkeys(error.advice for _, error in self._errors)
        raise FivefoldError("\n".join([*lines, " ".join([*advice, "Nothing was imported."])]))

    def header_error(self, why: str) -> FivefoldError:
        """The error that refuses the table, pointing at its header."""
        return table_error(self._where(self._header_number), why)

    def _where(self, number: int) -> str:
        return f"{self._name}, {self.raw.locate(number)}"


@contextmanager
def open_table(path: Path, expected: ExpectedTable, scales: Scales) -> Iterator[ParsedTable]:
    """Open a table in any format, and find its header."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise table_error(
            str(path), f"it cannot be read: {error.strerror}. Check the path."
        ) from None
    with open_raw_table(path, expected, scales) as raw:
        yield ParsedTable(path.name, raw, expected)
