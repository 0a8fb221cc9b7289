"""What every format makes of a snapshot: typed columns, and rows of plain values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

ROWS_AT_ONCE = 2000  # fetched from the database

Row = Sequence[str | int | float | datetime | None]  # None is unknown


class Kind(Enum):
    FILE = auto()
    TEXT = auto()
    INTEGER = auto()
    NUMBER = auto()
    TIME = auto()


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    about: str = ""
    spec: str = ".10g"  # how a number is written; by default, without a float's last noisy digits


@dataclass(frozen=True)
class ExportReport:
    rows: int
    summary: str
    counts: Mapping[str, int] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)  # images, by the reason


@dataclass(frozen=True)
class Sheet:
    """The report is ready at once. `rows` is lazy, and needs its session to stay open."""

    columns: Sequence[Column]
    rows: Iterator[Row]
    report: ExportReport
