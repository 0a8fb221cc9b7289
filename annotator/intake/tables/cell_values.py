"""The cells of a table's row, read as the values that they spell."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache

from annotator.base.spreadsheet import unescape_text
from annotator.base.text import abridged
from annotator.crowd.record.consensus import FULL
from annotator.intake.tables.scale import PERCENT, UNIT, Scale

UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that was saved without its result
NOT_UNDERSTOOD = "#NOT UNDERSTOOD!"  # stands for an answer that is missing, and never 0

_ERRORS = frozenset(
    {"#CALC!", "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"}
)
_WORDS = dict.fromkeys(("yes", "y", "true"), FULL) | dict.fromkeys(("no", "n", "false"), 0)
# Stricter than `Decimal`, which also takes "nan", "inf" and "0_1".
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)(e-\d{1,3}|e\+?\d{1,2})?", re.IGNORECASE)
_LIKE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMALS_OR_THOUSANDS = (
    "where the mark could stand for decimals or thousands",
    "Write nothing between thousands, or add a fourth decimal.",
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")  # tabs and line breaks are text
_QUOTED_LENGTH = 100


class BadRowError(Exception):
    """Rows often share their `advice`, so it is kept apart from the cause and said once."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.cause, self.advice = cause, advice


def quoted(text: str) -> str:
    """A cell in a message: on one line, cut short if it is long, and safe for a terminal."""
    line = _CONTROL.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
    return f'"{line}"' if len(line) <= _QUOTED_LENGTH else f'"{line[:_QUOTED_LENGTH]}…"'


def listed(names: Sequence[str], shown: int = 5) -> str:
    """'"a", "b" and 3 more'."""
    return abridged([quoted(name) for name in names[:shown]], len(names))


@dataclass(frozen=True, slots=True)
class Row:
    """Columns go by their folded heading. An empty or absent cell gives None."""

    number: int  # which the table's grid can put into words
    cells: Mapping[str, str]
    headings: Mapping[str, str]  # as they were written
    decimal_commas: bool  # whether the table is seen to use them
    read_as: Mapping[str, str] = field(default_factory=dict)  # in place of some strengths

    @property
    def is_from_model(self) -> bool:
        return self.cells.get("source", "").casefold() == "model"

    def required(self, column: str) -> str:
        if cell := self._cell(column):
            return cell
        raise BadRowError(f'"{self.headings[column]}" is empty', "Fill it in, or delete the row.")

    def text(self, column: str) -> str | None:
        cell = self._cell(column)
        if _CONTROL.search(cell):
            raise BadRowError(f'"{self.headings[column]}" holds a control character', "Retype it.")
        # What looks like one group must be one, or it could lie on both sides of the hold-out.
        spaced = unescape_text(cell).replace("\N{NO-BREAK SPACE}", " ")
        return unicodedata.normalize("NFC", spaced) or None

    def millionths(self, column: str, scale: Scale = UNIT) -> int | None:
        """A strength."""
        if not (cell := self.read_as[column] if column in self.read_as else self._cell(column)):
            return None
        try:
            return millionths(cell, scale)
        except BadRowError as fault:
            raise self.bad(column, fault.cause, fault.advice) from None

    def amount(self, column: str) -> float | None:
        """A number that is 0 or more."""
        if not (cell := self._cell(column)):
            return None
        if ("." if self.decimal_commas else ",") in cell and _LIKE_THOUSANDS.fullmatch(cell):
            raise self.bad(column, *_DECIMALS_OR_THOUSANDS)
        amount = number(cell)
        if amount is None or amount < 0:
            raise self.bad(
                column,
                "which is not a number from 0 up",
                "Write it with no unit and nothing between thousands, or leave the cell empty.",
            )
        return float(amount)

    def time(self, column: str) -> datetime | None:
        """ISO 8601 alone, since 01/02/2024 is two different days. Without a zone it is UTC."""
        if not (cell := self._cell(column)):
            return None
        try:
            time = datetime.fromisoformat(cell)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise self.bad(
                column,
                "which is not an ISO 8601 time",
                "Write times like 2024-03-31T14:05:00Z, or delete the column.",
            ) from None

    def bad(self, column: str, why: str, advice: str) -> BadRowError:
        heading, cell = self.headings[column], self.cells[column]
        return BadRowError(
            f'"{heading}" is {cell if _NUMBER.fullmatch(cell) else quoted(cell)}, {why}', advice
        )

    def _cell(self, column: str) -> str:
        cell = self.cells.get(column, "")
        if cell == UNCALCULATED:
            raise BadRowError(
                f'"{self.headings[column]}" is a formula that was saved without its result',
                "Open the workbook in a spreadsheet program, recalculate it and save it.",
            )
        if cell in _ERRORS:
            raise self.bad(column, "the error of a formula", "Mend the formula, or clear the cell.")
        return cell


@lru_cache(maxsize=4096)  # sliders and stars give few values, many times
def millionths(cell: str, scale: Scale) -> int:
    """The strength that a cell spells."""
    if (word := cell.casefold()) in _WORDS:
        return _WORDS[word]
    if (value := number(cell.removesuffix("%").rstrip())) is None:
        raise BadRowError(
            "which is not a number",
            "Write a number, yes or no, or leave the cell empty if it is unknown.",
        )
    if cell.endswith("%"):
        if scale not in (UNIT, PERCENT):
            raise BadRowError(
                f"but the scale runs from {scale}", "Percentages need no scale: leave it out."
            )
        if (share := PERCENT.millionths(value)) is None:
            raise BadRowError("but strengths run from 0% to 100%", "Correct it.")
        return share
    if _LIKE_THOUSANDS.fullmatch(cell) and scale.millionths(value * 1000) is not None:
        raise BadRowError(*_DECIMALS_OR_THOUSANDS)
    if (strength := scale.millionths(value)) is not None:
        return strength
    if value == -1:
        raise BadRowError(
            f"but the scale runs from {scale}",
            "If -1 means unknown or uncertain, say so, as in --missing -1.",
        )
    if scale == UNIT:
        raise BadRowError(
            "but strengths run from 0 to 1",
            "If this file uses another scale, give it, as in --scale 0:10.",
        )
    raise BadRowError(f"but the scale runs from {scale}", "Correct the value, or the scale.")


def is_value(cell: str) -> bool:
    """Whether it is yes, no, a number or a percentage, on any scale."""
    cell = cell.strip()
    return cell.casefold() in _WORDS or number(cell.removesuffix("%").rstrip()) is not None


def number(cell: str) -> Decimal | None:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
