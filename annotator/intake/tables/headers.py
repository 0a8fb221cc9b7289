"""Finding a table's header below any title rows, and reading its headings as column names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

from annotator.base.spreadsheet import unescape_text
from annotator.base.text import fold
from annotator.intake.tables.raw_table import RawRow

HEADER_WITHIN = 50  # rows from the top

_SYNONYMS = {
    "file": {"filename", "file name", "image", "item", "path"},
    "rater": {"annotator", "worker"},
    "strength": {"rating", "score", "value"},
}
_NEEDED = {"file", "rater", "group", "attribute", "label", "strength"}


class HeaderMismatch(NamedTuple):
    """How a row falls short of the expected header. The smallest in sort order is the best."""

    no_attribute: bool
    wrong_kind: bool  # ratings where labels are wanted, or the reverse
    single_cell: bool  # a title, or a header that was cut at the wrong separator
    by_synonym: bool


@dataclass(frozen=True)
class ExpectedTable:
    """The kind of table to look for: ratings or labels, of these attributes."""

    attributes: frozenset[str]  # folded
    ratings: bool

    def columns(self, headings: Sequence[str]) -> list[str]:
        """Fold headings into column names, reading "image" as "file" and the like.

        A synonym stands in for a missing column only if it is the only one.
        """
        columns = [fold(unescape_text(heading)) for heading in headings]
        needed = {
            "file": True,
            "rater": self.ratings,
            "strength": "attribute" in columns and "label" not in columns,
        }
        for column, synonyms in _SYNONYMS.items():
            found = synonyms.intersection(columns) - self.attributes
            if needed[column] and column not in columns and len(found) == 1:
                columns = [column if heading in found else heading for heading in columns]
        return columns

    def mismatch(self, header: RawRow) -> HeaderMismatch:
        columns = self.columns(header[1])
        return HeaderMismatch(
            no_attribute="attribute" not in columns and self.attributes.isdisjoint(columns),
            wrong_kind=("rater" in columns) != self.ratings,
            single_cell=len(columns) == 1,
            by_synonym="file" not in map(fold, header[1]),
        )

    def best_header(self, headers: Sequence[RawRow]) -> RawRow:
        """The best of `headers`, joined with the rows below that its `file` heading spans."""
        number, cells = min(headers, key=self.mismatch)
        by_number = dict(headers)
        while lower := by_number.get(number + 1):
            joined = [below or above for above, below in zip_longest(cells, lower, fillvalue="")]
            needed = (self.attributes | _NEEDED).intersection(self.columns(cells))
            if not needed.issubset(self.columns(joined)):
                break
            number, cells = number + 1, joined
        return number, cells

    def find_headers(self, raw_rows: Iterable[RawRow]) -> Iterator[RawRow]:
        """The rows near the top that have a `file` column, without empty cells at their end."""
        for number, raw in islice(raw_rows, HEADER_WITHIN):
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if "file" in self.columns(cells):
                yield number, cells
