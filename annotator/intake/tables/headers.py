"""Telling a table's header from the titles above it, and what its headings mean."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

from annotator.base.spreadsheet import unescape_text
from annotator.base.text import fold
from annotator.intake.tables.raw_table import Record

HEADER_WITHIN = 50  # rows from the top

_SYNONYMS = {
    "file": {"filename", "file name", "image", "item", "path"},
    "rater": {"annotator", "worker"},
    "strength": {"rating", "score", "value"},
}
_NEEDED = {"file", "rater", "group", "attribute", "label", "strength"}


class Misfit(NamedTuple):
    """How a row falls short of the header that is wanted. The least is the best."""

    no_attribute: bool
    other_content: bool  # ratings where labels are wanted, or the reverse
    lone_cell: bool  # a title, or a header that was cut at the wrong separator
    by_synonym: bool


@dataclass(frozen=True)
class Wanted:
    """The kind of table that is looked for."""

    attributes: frozenset[str]  # folded
    ratings: bool

    def columns(self, headings: Sequence[str]) -> list[str]:
        """The headings folded. A synonym stands in for a missing column, if it is the only one."""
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

    def misfit(self, header: Record) -> Misfit:
        columns = self.columns(header[1])
        return Misfit(
            no_attribute="attribute" not in columns and self.attributes.isdisjoint(columns),
            other_content=("rater" in columns) != self.ratings,
            lone_cell=len(columns) == 1,
            by_synonym="file" not in map(fold, header[1]),
        )

    def best(self, headers: Sequence[Record]) -> Record:
        """The best of `headers`, joined with the rows below that its `file` heading spans."""
        number, cells = min(headers, key=self.misfit)
        by_number = dict(headers)
        while lower := by_number.get(number + 1):
            joined = [below or above for above, below in zip_longest(cells, lower, fillvalue="")]
            needed = (self.attributes | _NEEDED).intersection(self.columns(cells))
            if not needed.issubset(self.columns(joined)):
                break
            number, cells = number + 1, joined
        return number, cells

    def headers(self, records: Iterable[Record]) -> Iterator[Record]:
        """The rows near the top that have a `file` column, without empty cells at their end."""
        for number, raw in islice(records, HEADER_WITHIN):
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if "file" in self.columns(cells):
                yield number, cells
