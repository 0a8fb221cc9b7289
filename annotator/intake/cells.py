"""The cells of a table's row, read as the values that they spell."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from annotator.intake.scale import Scale
from annotator.spreadsheet import unescape_text

_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# Stricter than `float`, which also takes "nan", "inf" and "0_1".
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)(e-\d+|e\+?\d{1,2})?", re.IGNORECASE)
_LIKE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")  # tabs and line breaks are text
_QUOTED_LENGTH = 100


class BadRowError(Exception):
    """Rows often share their `advice`, so it is kept apart from the cause and said once."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.cause, self.advice = cause, advice


def quoted(text: str) -> str:
    """A cell in a message: on one line, and cut short if it is long."""
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= _QUOTED_LENGTH else f'"{line[:_QUOTED_LENGTH]}…"'


@dataclass(frozen=True, slots=True)
class Row:
    """Columns go by their folded heading. An empty or absent cell gives None."""

    number: int  # as a spreadsheet shows it
    cells: Mapping[str, str]
    headings: Mapping[str, str]  # as they were written
    decimal_commas: bool  # whether the table's separator speaks for them
    scale: Scale

    def required(self, column: str) -> str:
        if cell := self.cells.get(column):
            return cell
        raise BadRowError(f'"{self.headings[column]}" is empty', "Fill it in, or delete the row.")

    def text(self, column: str) -> str | None:
        cell = self.cells.get(column, "")
        if _CONTROL.search(cell):
            raise BadRowError(f'"{self.headings[column]}" holds a control character', "Retype it.")
        return unicodedata.normalize("NFC", unescape_text(cell)) or None

    def strength(self, column: str) -> float | None:
        if not (cell := self.cells.get(column)):
            return None
        value = _WORDS.get(cell.casefold(), _number(cell.removesuffix("%").rstrip()))
        if value is None:
            raise self.bad(
                column,
                "which is not a number",
                "Write a number from 0 to 1, yes or no, or leave the cell empty if it is unknown.",
            )
        if cell.endswith("%"):
            value /= 100
        elif cell.casefold() not in _WORDS:
            value = self.scale.strength(value)
        if not 0 <= value <= 1:
            raise self.bad(
                column,
                "but strengths run from 0 to 1",
                "If this file uses another scale, convert it first.",
            )
        return value

    def amount(self, column: str) -> float | None:
        """A number that is 0 or more."""
        if not (cell := self.cells.get(column)):
            return None
        if not self.decimal_commas and _LIKE_THOUSANDS.fullmatch(cell):
            raise self.bad(
                column,
                "where the comma could mark decimals or thousands",
                "Write a point before decimals, and nothing between thousands.",
            )
        value = _number(cell)
        if value is None or value < 0:
            raise self.bad(
                column,
                "which is not a number from 0 up",
                "Write it with no unit and nothing between thousands, or leave the cell empty.",
            )
        return value

    def time(self, column: str) -> datetime | None:
        """ISO 8601 alone, since 01/02/2024 is two different days. Without a zone it is UTC."""
        if not (cell := self.cells.get(column)):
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


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
