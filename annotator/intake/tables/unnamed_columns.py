"""Counting the values in columns that have no heading, so that the report can name them."""

from collections import Counter
from collections.abc import Callable, Sequence

from annotator.base.text import abridged, counted
from annotator.intake.tables.cell_values import quoted

_NAMED = 5  # columns


class Unheaded:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()  # by column, from 0
        self._firsts: dict[int, tuple[int, str]] = {}  # a row's number, and its value

    def add(self, number: int, cells: Sequence[str], headings: Sequence[str]) -> None:
        for column, cell in enumerate(cells):
            if (column >= len(headings) or not headings[column]) and cell.strip():
                self._counts[column] += 1
                self._firsts.setdefault(column, (number, cell))

    def notes(self, place: Callable[[int], str]) -> list[str]:
        shown = [
            f"column {_letters(column)} ({counted(self._counts[column], 'cell')}, "
            f"from {quoted(cell)} in {place(number)})"
            for column, (number, cell) in sorted(self._firsts.items())[:_NAMED]
        ]
        named = abridged(shown, len(self._firsts))
        return [f"Passed over the values without a heading: {named}."] if shown else []


def _letters(column: int) -> str:
    """As a spreadsheet names it: A for 0, and AA for 26."""
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
