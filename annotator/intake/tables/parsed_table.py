"""A table's rows, whatever file they come from, and the faults that are found in them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.spreadsheet import unescape_text
from annotator.base.text import counted, fold
from annotator.intake.tables.formats import open_raw_table
from annotator.intake.tables.headers import Wanted
from annotator.intake.tables.messages import BadRowError, quoted, refusal
from annotator.intake.tables.raw_table import Grid
from annotator.intake.tables.scale import Scales
from annotator.intake.tables.table_row import Row

_FAULTS_SHOWN = 5
_PROGRESS_EVERY = 5000  # rows

T = TypeVar("T")


class Table:
    """A table whose header is known. Its rows are read once, and its faults add up."""

    def __init__(self, name: str, grid: Grid, wanted: Wanted) -> None:
        self._name, self.grid = name, grid
        self._header_number, self._header = grid.header
        self._columns = wanted.columns(self._header)
        # By column. One without a heading is the index that pandas and R write, or a margin.
        self.headings = {
            column: unescape_text(heading)
            for column, heading in zip(self._columns, self._header, strict=True)
            if column
        }
        self.rows_read = 0
        self.cut_short = False
        self._faults: list[tuple[int, BadRowError]] = []
        self._fault_count = 0

    def use(self, columns: Collection[str]) -> list[str]:
        """Check the columns that will be read; returns the headings that are left over."""
        for column, count in Counter(self._columns).items():
            if count > 1 and column in columns:
                raise self.refusal(
                    f"{count} columns are called {quoted(self.headings[column])}. Keep one."
                )
        return [heading for column, heading in self.headings.items() if column not in columns]

    def notes(self) -> list[str]:
        renamed = [f'{quoted(h)} as "{c}"' for c, h in self.headings.items() if fold(h) != c]
        notes = [*self.grid.notes, *([f"Read {', '.join(renamed)}."] if renamed else [])]
        return notes + self.grid.unheaded.notes(self.grid.place)

    def parse(
        self, read_row: Callable[[Row], T], progress: Progress = unwatched, limit: int | None = None
    ) -> Iterator[T]:
        """What `read_row` makes of each row, up to `limit`. Follow it with `raise_faults`."""
        width, size = len(self._columns), self.grid.size
        has_unheaded = not all(self._columns)
        for done, (number, raw) in enumerate(self.grid.records):
            if done % _PROGRESS_EVERY == 0:
                progress("Checking the table", min(done, size), size)
            cells = [cell.strip() for cell in raw]
            # Tables that were joined end to end repeat their header.
            if not any(cells) or cells[:width] == self._header:
                continue
            if self.rows_read == limit:
                self.cut_short = True
                return
            self.rows_read += 1
            try:
                if any(cells[width:]):
                    raise BadRowError(
                        f"it has more cells than the header's {width}",
                        'Head every column, and put a value that holds the separator in "quotes".',
                    )
                if has_unheaded:
                    self.grid.unheaded.add(number, cells, self._columns)
                by_column = dict(zip_longest(self._columns, cells[:width], fillvalue=""))
                yield read_row(Row(number, by_column, self.headings, self.grid.decimal_commas))
            except BadRowError as fault:
                self.reject(number, fault)

    def reject(self, number: int, fault: BadRowError) -> None:
        self._fault_count += 1
        faults = sorted([*self._faults, (number, fault)], key=lambda numbered: numbered[0])
        self._faults = faults[:_FAULTS_SHOWN]

    def repeated(self, file: str, first_row: int) -> BadRowError:
        advice = "Keep the row that is right."
        if self.grid.from_label_studio and "rater" not in self.headings:
            advice = "Annotations that differ are not agreed labels: import them as ratings."
        return BadRowError(
            f"{quoted(file)} has other values in {self.grid.place(first_row)}", advice
        )

    def raise_faults(self) -> None:
        if not self._faults:
            return
        lines = [f"{self._where(number)}: {fault.cause}." for number, fault in self._faults]
        if more := self._fault_count - len(self._faults):
            lines.append(f"And {counted(more, 'more bad row')}.")
        advice = dict.fromkeys(fault.advice for _, fault in self._faults)
        raise FivefoldError("\n".join([*lines, " ".join([*advice, "Nothing was imported."])]))

    def refusal(self, why: str) -> FivefoldError:
        """An error about the header."""
        return refusal(self._where(self._header_number), why)

    def _where(self, number: int) -> str:
        return f"{self._name}, {self.grid.place(number)}"


@contextmanager
def open_table(path: Path, wanted: Wanted, scales: Scales) -> Iterator[Table]:
    try:
        path.open("rb").close()
    except OSError as error:
        raise refusal(str(path), f"it cannot be read: {error.strerror}. Check the path.") from None
    with open_raw_table(path, wanted, scales) as grid:
        yield Table(path.name, grid, wanted)
