"""The errors that a table can raise, and how its cells are quoted in messages."""

import re
from collections.abc import Sequence

from annotator.base.errors import FivefoldError
from annotator.base.text import abridged

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")  # tabs and line breaks are text
_QUOTED_LENGTH = 100


class BadRowError(Exception):
    """What is wrong with one row. `advice` is apart, so that many rows can share it."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.cause, self.advice = cause, advice


def table_error(where: str, why: str) -> FivefoldError:
    """The error that refuses a whole table."""
    return FivefoldError(f"{where}: {why} Nothing was imported.")


def quoted(text: str) -> str:
    """Quote a cell for a message: on one line, cut short if long, and safe for a terminal."""
    line = CONTROL_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
    return f'"{line}"' if len(line) <= _QUOTED_LENGTH else f'"{line[:_QUOTED_LENGTH]}…"'


def quoted_list(names: Sequence[str], shown: int = 5) -> str:
    """Quote the first few names and count the rest: "a", "b" and 3 more."""
    return abridged([quoted(name) for name in names[:shown]], len(names))
