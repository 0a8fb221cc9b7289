"""Cells whose meaning depends on the options or the rest of the table: blanks, -1, "unknown"."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache

from annotator.base.text import counted
from annotator.crowd.record import consensus
from annotator.intake.tables.cell_values import (
    MINUS_ONE_ADVICE,
    NOT_UNDERSTOOD,
    parse_number,
    parse_strength,
)
from annotator.intake.tables.layout import Columns
from annotator.intake.tables.messages import BadRowError, listed, quoted
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.scale import Scale
from annotator.intake.tables.table_row import Row


class _Kind(Enum):
    BLANK = auto()
    BLANK_AS_ZERO = auto()
    MISSING = auto()  # the value that the options name
    NOT_UNDERSTOOD = auto()  # which the file's reader has reported
    MINUS_ONE = auto()  # in a table without a scale
    ONE = auto()
    ZERO = auto()
    LOW = auto()  # a strength between 0 and one half
    HIGH = auto()
    ZERO_AS_YES = auto()  # on a scale such as -1:1
    BAD = auto()


_READ_AS = {
    _Kind.BLANK_AS_ZERO: "no",
    _Kind.MISSING: "",
    _Kind.NOT_UNDERSTOOD: "",
    _Kind.MINUS_ONE: "no",  # unless `fault` then refuses the table
}
_NO = (_Kind.ZERO, _Kind.LOW, _Kind.MINUS_ONE)


class Values:
    """Settles such cells row by row, and counts each kind of cell for the report."""

    def __init__(self, options: TableOptions, names: Mapping[int, str], *, is_long: bool) -> None:
        self._names, self._is_long = names, is_long
        self._missing = options.get("missing", "").strip()
        self._blank = _Kind.BLANK_AS_ZERO if options.get("blanks_as_zero") else _Kind.BLANK
        self._has_scale = bool(options.get("scale", "").strip())
        self._counts: dict[_Kind, Counter[int]] = {kind: Counter() for kind in _Kind}  # by id
        self._first_minus_one: tuple[int, str] | None = None  # its row's number, and its heading
        self._kind = lru_cache(maxsize=4096)(self._classify)

    def settled(self, row: Row, columns: Mapping[int, Columns]) -> Row:
        """The row, with what its cells in `columns` stand for."""
        read_as = {}
        for key, (value, strength, scale) in columns.items():
            kind = self._kind(row.cells[value], scale)
            if strength and row.cells[strength]:
                if self._kind(row.cells[strength], scale) is _Kind.MISSING:
                    read_as[strength] = ""
                if kind is self._blank:
                    continue
            self._counts[kind][key] += 1
            if kind in _READ_AS:
                read_as[value] = _READ_AS[kind]
            if kind is _Kind.MINUS_ONE and not self._first_minus_one:
                self._first_minus_one = row.number, row.headings[value]
        return replace(row, read_as=read_as) if read_as else row

    def fault(self) -> tuple[int, BadRowError] | None:
        """After the last row: the first -1, unless the table has only 1 and -1."""
        if not self._first_minus_one:
            return None
        number, heading = self._first_minus_one
        advice = MINUS_ONE_ADVICE
        if self._total(_Kind.LOW, _Kind.HIGH, _Kind.BAD):
            why = "but strengths run from 0 to 1"
            advice += " If -1 is the low end of a scale, give the scale."
        elif self._total(_Kind.ZERO, _Kind.BLANK_AS_ZERO):
            why = "and a table with 1, 0 and -1 is ambiguous: either 0 or -1 could mean no"
            advice += " If -1 means no and 0 means unknown, give 0 in its place."
        else:
            return None
        return number, BadRowError(f"{quoted(heading)} is -1, {why}", advice)

    def notes(self) -> list[str]:
        notes = []
        if self._total(_Kind.MINUS_ONE):
            notes.append("The table has only 1 and -1, so -1 was read as no.")
        if missing := self._total(_Kind.MISSING):
            notes.append(f"Read {counted(missing, 'cell')} of {quoted(self._missing)} as missing.")
        if blanks := self._total(_Kind.BLANK_AS_ZERO):
            notes.append(f"Read {counted(blanks, 'blank cell')} as 0.")
        if zeros := self._total(_Kind.ZERO_AS_YES):
            notes.append(
                f"On this scale, {counted(zeros, 'cell')} of 0 gave a strength of 0.5 or more, "
                "which counts as yes."
            )
        return notes + self._on_absent_zeros()

    def _on_absent_zeros(self) -> list[str]:
        """Tick lists leave a cell blank, or a row out, where other tables have a 0."""
        blanks = self._counts[_Kind.BLANK]
        with_no, with_yes = self._having(*_NO), self._having(_Kind.ONE, _Kind.HIGH)
        only_yes = with_yes - with_no if with_no or not with_yes else self._names.keys()
        if keys := sorted(blanks.keys() & only_yes):
            return [
                f"There is no 0 for {listed([self._names[key] for key in keys])}, and "
                f"{counted(sum(blanks[key] for key in keys), 'blank cell')} stayed missing. "
                "An image is finished only once every attribute has a value. "
                "If a blank means 0, import the table with --blanks-as-zero."
            ]
        if self._is_long and with_yes and not with_no and not self._total(_Kind.BLANK_AS_ZERO):
            return [
                "There is no 0 in the table, and an attribute without a row stays missing. "
                "An image is finished only once every attribute has a value, so the table needs "
                "a row for each no too."
            ]
        return []

    def _classify(self, cell: str, scale: Scale) -> _Kind:
        if not cell:
            return self._blank
        if cell == NOT_UNDERSTOOD:
            return _Kind.NOT_UNDERSTOOD
        number = parse_number(cell)
        if cell.casefold() == self._missing.casefold() or (
            number is not None and number == parse_number(self._missing)
        ):
            return _Kind.MISSING
        if number == -1 and not self._has_scale:
            return _Kind.MINUS_ONE
        try:
            strength = parse_strength(cell, scale)
        except BadRowError:
            return _Kind.BAD
        if not consensus.is_label([strength]):
            return _Kind.LOW if strength else _Kind.ZERO
        if number == 0:
            return _Kind.ZERO_AS_YES
        return _Kind.ONE if strength == consensus.FULL else _Kind.HIGH

    def _total(self, *kinds: _Kind) -> int:
        return sum(self._counts[kind].total() for kind in kinds)

    def _having(self, *kinds: _Kind) -> set[int]:
        """The ids of the attributes that have a cell of one of these kinds."""
        return {key for kind in kinds for key in self._counts[kind]}
