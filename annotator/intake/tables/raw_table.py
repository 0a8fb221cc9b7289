"""What every reader makes of its file: a header, and numbered rows of text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from annotator.intake.tables.messages import refusal
from annotator.intake.tables.unnamed_columns import Unheaded

MAX_ROWS = 5_000_000

Record = tuple[int, list[str]]  # a row's number, and its cells


@dataclass(frozen=True)
class Grid:
    header: Record
    records: Iterator[Record]  # those below the header
    size: int  # about how many there are
    description: str  # what kind of file it was taken for
    place: Callable[[int], str]  # from a row's number to where a person finds it
    notes: Sequence[str] = ()  # what the reader passed over or assumed
    decimal_commas: bool = False
    from_label_studio: bool = False
    unheaded: Unheaded = field(default_factory=Unheaded)  # filled as the records are read


def check_size(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise refusal(name, f"a table can have {MAX_ROWS:,} rows at most. Split it.")
