"""The errors that a table can raise, and how its cells are quoted in messages."""

import re
from collections.abc import Sequence

from annotator.base.errors import FivefoldError
from annotator.base.text import abridged

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")  # tabs and line breaks are text
_QUOTED_LENGTH = 100


class BadRowError(Exception):
    """Rows often share their `advice`, so it is kept apart from the cause and said once."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.cause, self.advice = cause, advice


def refusal(where: str, why: str) -> FivefoldError:
    return FivefoldError(f"{where}: {why} Nothing was imported.")


def quoted(text: str) -> str:
    """A cell in a message: on one line, cut short if it is long, and safe for a terminal."""
    line = CONTROL_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
    return f'"{line}"' if len(line) <= _QUOTED_LENGTH else f'"{line[:_QUOTED_LENGTH]}…"'


def listed(names: Sequence[str], shown: int = 5) -> str:
    """'"a", "b" and 3 more'."""
    return abridged([quoted(name) for name in names[:shown]], len(names))
