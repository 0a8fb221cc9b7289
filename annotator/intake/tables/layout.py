"""Where a table keeps its attributes: a column for each (wide), or a row for each (long)."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from annotator.base.spreadsheet import unescape_text
from annotator.base.text import counted, fold
from annotator.intake.tables.messages import listed, quoted
from annotator.intake.tables.parsed_table import Table
from annotator.intake.tables.scale import Scale, Scales
from annotator.intake.tables.table_row import Row
from annotator.project.attributes import QUEUE_COLUMNS

_VALUE_COLUMNS = ("label", "strength")  # of a long table
_NAMED = 20  # columns or attributes that are passed over


class Columns(NamedTuple):
    """The cells of a row that speak of one attribute."""

    value: str  # its label or its strength
    strength: str | None  # its strength, where `value` is the label
    scale: Scale


def is_long(headings: Collection[str]) -> bool:
    return "attribute" in headings and any(column in headings for column in _VALUE_COLUMNS)


def derived_columns(attributes: Collection[str]) -> set[str]:
    """The folded headings that a dataset export has beside each attribute."""
    return {f"{fold(name)} {suffix}" for name in attributes for suffix in ("strength", "variance")}


class Layout:
    def __init__(
        self, table: Table, names: Mapping[int, str], others: Collection[str], scales: Scales
    ) -> None:
        """`names` are the attributes' by id, and `others` the remaining columns that are read."""
        self._table, self._names = table, names
        self.is_long = is_long(table.headings)
        self._ids = {fold(name): key for key, name in names.items()}
        self._by_letters = {_letters(name): name for name in names.values()}
        self._unknown: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

        self.columns: dict[int, Columns] = {}  # by attribute id
        for column, key in self._ids.items():
            if self.is_long:
                value, *strength = (c for c in _VALUE_COLUMNS if c in table.headings)
                self.columns[key] = Columns(value, next(iter(strength), None), scales.of(column))
            elif column in table.headings:
                beside = f"{column} strength"
                paired = beside in table.headings and beside in others
                self.columns[key] = Columns(column, beside if paired else None, scales.of(column))
        self.found = set() if self.is_long else set(self.columns)  # a long table's rows tell

        own = ("attribute", *_VALUE_COLUMNS) if self.is_long else ()
        self._unused = table.use({*self._ids, *own, *others})
        both = [names[key] for c, key in self._ids.items() if c in table.headings and c not in own]
        if self.is_long and both:
            raise table.refusal(
                f'the table has an "attribute" column, and also {listed(both)}. '
                "Give each attribute either its own rows or its own column."
            )
        if not self.columns:
            raise table.refusal(self._why_no_attribute())

    def in_row(self, row: Row) -> Mapping[int, Columns]:
        """By attribute id. It is empty for a row about something that is not an attribute."""
        if not self.is_long:
            return self.columns
        name = unescape_text(row.required("attribute"))
        if (key := self._ids.get(fold(name))) is not None:
            self.found.add(key)
            return {key: self.columns[key]}
        if meant := self._by_letters.get(_letters(name)):
            raise row.bad(
                "attribute", f"which is nearly {quoted(meant)}", "Spell it as the project does."
            )
        if name in self._unknown or len(self._unknown) <= _NAMED:
            self._unknown[name] += 1
            self._first_rows.setdefault(name, row.number)
        return {}

    def check_found(self) -> None:
        """Call it after the last row."""
        if self._unknown and not self.found:
            raise self._table.refusal(
                f'nothing in the "attribute" column is an attribute. It has '
                f"{listed(list(self._unknown))}, and the project has "
                f"{listed(list(self._names.values()))}. Use the project's names."
            )

    def notes(self, reported: Collection[str]) -> list[str]:
        """On what was passed over, apart from the columns that are `reported` elsewhere."""
        unused = [heading for heading in self._unused if fold(heading) not in reported]
        place = self._table.grid.place
        unknown = [
            f"{quoted(name)} ({counted(count, 'row')}, from {place(self._first_rows[name])})"
            for name, count in self._unknown.items()
        ]
        if len(unknown) > _NAMED:
            unknown[_NAMED:] = ["and others"]
        passed_over = [listed(unused, _NAMED), ", ".join(unknown)]
        return [f"Passed over, as no attribute has that name: {it}." for it in passed_over if it]

    def _why_no_attribute(self) -> str:
        if self._table.headings.keys() >= QUEUE_COLUMNS:
            return "this is a queue export, which holds no labels or ratings."
        found = f"The table has {listed(self._unused)}. " if self._unused else ""
        such_as = f", such as {listed(list(self._names.values()))}" if self._names else ""
        return (
            f"no column is an attribute. {found}Head a column with an attribute's name{such_as}, "
            'or have one row for each, with the columns "attribute" and "strength".'
        )


def _letters(name: str) -> str:
    """What is left of a name without its punctuation and spaces."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name
