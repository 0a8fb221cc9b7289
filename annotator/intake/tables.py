"""Reading a CSV or TSV as people save it, and saying what is wrong with one."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

from annotator.attributes import DATASET_COLUMNS, QUEUE_COLUMNS, RATINGS_COLUMNS
from annotator.errors import FivefoldError
from annotator.intake.cells import BadRowError, Row, quoted
from annotator.intake.names import file_name
from annotator.intake.scale import Scale, read_scale
from annotator.progress import Progress, unwatched
from annotator.spreadsheet import unescape_text
from annotator.text import counted, fold

MAX_ROWS = 5_000_000
_SEPARATORS = ",;\t"
_HEADER_WITHIN = 50  # rows from the top
_FAULTS_SHOWN = 5
_PROGRESS_EVERY = 5000  # rows

T = TypeVar("T")


@dataclass(frozen=True)
class TableReport:
    added: int
    unchanged: int
    notes: list[str]
    unit: str = "rating"  # what is counted

    @property
    def summary(self) -> str:
        """The counts alone. Show the notes beside it."""
        counts = f"Added {counted(self.added, self.unit)}."
        if self.unchanged:
            counts += f" The project already had {counted(self.unchanged, self.unit)}."
        return counts


@dataclass(frozen=True)
class LabelTable:
    attributes: list[str]
    files: list[str]  # in stored form
    values: list[list[float | None]]  # by file, then by attribute
    groups: list[str | None]


class _Header(NamedTuple):
    number: int
    separator: str
    cells: list[str]


class Table:
    """A table whose header is known. Its rows stay on disk, and its faults add up."""

    def __init__(self, path: Path, header: _Header, scale: Scale) -> None:
        self._path, self._header, self._scale = path, header, scale
        written = [unescape_text(cell) for cell in header.cells]
        self._columns = [fold(heading) for heading in written]
        # By folded heading. A column without one is the index that pandas and R write, or a margin.
        self.headings = {
            column: heading
            for column, heading in zip(self._columns, written, strict=True)
            if column
        }
        filled = (cells for _, cells in self._body() if any(cells))
        self.size = sum(1 for _ in islice(filled, MAX_ROWS + 1))
        self._faults: list[tuple[int, BadRowError]] = []
        self._fault_count = 0

    def use(self, attributes: Collection[str], others: Collection[str]) -> list[str]:
        """Check the columns that will be read; returns a note on those that are left over."""
        read = {fold(name) for name in attributes} | set(others)
        for column, count in Counter(self._columns).items():
            if count > 1 and column in read:
                raise self.refusal(
                    f"{count} columns are called {quoted(self.headings[column])}. Keep one."
                )
        unused = [heading for column, heading in self.headings.items() if column not in read]
        if not any(fold(name) in self.headings for name in attributes):
            if self.headings.keys() >= QUEUE_COLUMNS:
                raise self.refusal("this is a queue export, which holds no labels or ratings.")
            found = f"The table has {listed(unused)}. " if unused else ""
            wanted = f", such as {listed(list(attributes))}" if attributes else ""
            raise self.refusal(
                f"no column is an attribute. {found}Head a column with an attribute's name{wanted}."
            )
        if not unused:
            return []
        return [f"Passed over, as no attribute has that name: {listed(unused, len(unused))}."]

    def parse(self, read_row: Callable[[Row], T], progress: Progress = unwatched) -> Iterator[T]:
        """What `read_row` makes of each row. Follow it with `raise_faults`."""
        width, decimal_commas = len(self._columns), self._header.separator == ";"
        for done, (number, raw) in enumerate(self._body()):
            if done % _PROGRESS_EVERY == 0:
                progress("Checking the table", min(done, self.size), self.size)
            cells = [cell.strip() for cell in raw]
            # Tables that were joined end to end repeat their header.
            if not any(cells) or cells[:width] == self._header.cells:
                continue
            try:
                if any(cells[width:]):
                    raise BadRowError(
                        f"it has more cells than the header's {width}",
                        'Head every column, and put a value that holds the separator in "quotes".',
                    )
                by_column = dict(zip_longest(self._columns, cells[:width], fillvalue=""))
                yield read_row(Row(number, by_column, self.headings, decimal_commas, self._scale))
            except BadRowError as fault:
                self.reject(number, fault)

    def reject(self, number: int, fault: BadRowError) -> None:
        self._fault_count += 1
        faults = sorted([*self._faults, (number, fault)], key=lambda numbered: numbered[0])
        self._faults = faults[:_FAULTS_SHOWN]

    def raise_faults(self) -> None:
        if not self._faults:
            return
        lines = [f"{self._path.name}, row {n}: {fault.cause}." for n, fault in self._faults]
        if more := self._fault_count - len(self._faults):
            lines.append(f"And {counted(more, 'more bad row')}.")
        advice = dict.fromkeys(fault.advice for _, fault in self._faults)
        raise FivefoldError("\n".join([*lines, " ".join([*advice, "Nothing was imported."])]))

    def refusal(self, why: str) -> FivefoldError:
        """An error about the header."""
        return _refusal(f"{self._path.name}, row {self._header.number}", why)

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        return islice(_records(self._path, self._header.separator), self._header.number, None)


def read_table(path: Path, scale: str = "") -> Table:
    """The table under the first row that has a `file` column."""
    headers = [header for separator in _SEPARATORS for header in _headers(path, separator)]
    if not headers:
        raise _refusal(
            path.name,
            'there is no header with a "file" column. Start the table with a row like '
            '"file,sunny,foggy", with commas, semicolons or tabs between the columns.',
        )
    # A lone "file" is a title, or a header cut at the wrong separator, unless it is all there is.
    header = min(headers, key=lambda header: (len(header.cells) == 1, header.number))
    table = Table(path, header, read_scale(scale))
    if table.size > MAX_ROWS:
        raise _refusal(path.name, f"a table can have {MAX_ROWS:,} rows at most. Split it.")
    return table


def read_label_table(path: Path) -> LabelTable:
    """A table of labels or strengths that belongs to no project, so names its own attributes."""
    table = read_table(path)
    others = DATASET_COLUMNS | RATINGS_COLUMNS | QUEUE_COLUMNS | derived_columns(table.headings)
    attributes = {key: heading for key, heading in table.headings.items() if key not in others}
    table.use(attributes.values(), others)
    rows: dict[str, tuple[int, list[float | None], str | None]] = {}

    def keep(row: Row) -> None:
        if is_from_model(row):
            return
        file, group = file_name(row.required("file")), row.text("group")
        values = [row.strength(column) for column in attributes]
        first, *given = rows.setdefault(file, (row.number, values, group))
        if given != [values, group]:
            raise repeated(file, first)

    for _ in table.parse(keep):
        pass
    table.raise_faults()
    return LabelTable(
        attributes=list(attributes.values()),
        files=list(rows),
        values=[values for _, values, _ in rows.values()],
        groups=[group for _, _, group in rows.values()],
    )


def derived_columns(attributes: Collection[str]) -> set[str]:
    """The folded headings that a dataset export has beside each attribute."""
    return {f"{fold(name)} {suffix}" for name in attributes for suffix in ("strength", "variance")}


def is_from_model(row: Row) -> bool:
    return row.cells.get("source", "").casefold() == "model"


def repeated(file: str, first_row: int) -> BadRowError:
    return BadRowError(
        f"{quoted(file)} has other values in row {first_row}", "Keep the row that is right."
    )


def listed(names: Sequence[str], shown: int = 5) -> str:
    """'"a", "b" and 3 more'."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(quoted, names[:shown])) + more


def _headers(path: Path, separator: str) -> Iterator[_Header]:
    """The rows near the top that have a `file` cell when they are cut at `separator`."""
    for number, raw in islice(_records(path, separator, strict=False), _HEADER_WITHIN):
        cells = [cell.strip() for cell in raw]
        if "file" in map(fold, cells):
            while not cells[-1]:
                cells.pop()
            yield _Header(number, separator, cells)


def _records(path: Path, separator: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Rows with their numbers. Unless `strict`, an open quote swallows the rows after it."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)
            for number, cells in enumerate(reader, 1):
                yield number, cells
    except OSError as error:
        raise _refusal(str(path), f"it cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise _refusal(path.name, 'it is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        if strict:
            raise _refusal(
                f"{path.name}, row {number + 1}",
                f"it cannot be split into cells ({error}). Look for a stray quotation mark.",
            ) from None


def _refusal(where: str, why: str) -> FivefoldError:
    return FivefoldError(f"{where}: {why} Nothing was imported.")
