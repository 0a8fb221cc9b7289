"""The table of results, in Markdown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmarks.desk_speed.rater import Turn
from benchmarks.desk_speed.scenarios import ratings_per_second

ROUND_TRIP_MS = 80

Row = tuple[str, str, str, str]


@dataclass
class Results:
    """One tool's timed ratings. A scenario that was not run has none."""

    version: str = "not run"
    loopback: list[Turn] = field(default_factory=list)
    distant: list[Turn] = field(default_factory=list)
    crowd: list[Turn] = field(default_factory=list)
    undrawn: list[Turn] = field(default_factory=list)
    held: list[Turn] = field(default_factory=list)


def table(ours: Results, theirs: Results) -> str:
    head = ("", f"Fivefold ({ours.version})", f"Label Studio ({theirs.version})", "Times better")
    rows = [head, *_rows(ours, theirs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _rows(ours: Results, theirs: Results) -> Iterator[Row]:
    lone = {
        "loopback": (ours.loopback, theirs.loopback),
        f"{ROUND_TRIP_MS} ms round trip": (ours.distant, theirs.distant),
    }
    for network, pair in lone.items():
        if any(pair):
            yield f"**One rater, {network}**", *map(_samples, pair), ""
            yield from _times("Submit to next image", lambda t: t.painted - t.submitted, *pair)
    if ours.crowd or theirs.crowd:
        yield from _crowd("without pauses", ours.crowd, theirs.crowd)
    if ours.held:
        yield from _crowd("Fivefold's held to Label Studio's rate", ours.held, theirs.crowd)
    if ours.undrawn or theirs.undrawn:
        yield from _crowd("without pauses, requests only", ours.undrawn, theirs.undrawn)


def _crowd(title: str, *pair: list[Turn]) -> Iterator[Row]:
    yield f"**Five raters, {title}**", *map(_samples, pair), ""
    yield from _times("Save", lambda turn: turn.acknowledged - turn.sent, *pair)
    # A rating can wait in Fivefold's outbox, which the time of its request does not show.
    yield from _times("Submit to saved", lambda turn: turn.acknowledged - turn.submitted, *pair)
    ours, theirs = (ratings_per_second(turns) if turns else None for turns in pair)
    yield "Ratings per second", _figure(ours), _figure(theirs), _ratio(ours, theirs)
    requests = (len({(turn.sent, turn.acknowledged) for turn in turns}) for turns in pair)
    yield "Saving requests", *(str(count or "") for count in requests), ""


def _times(name: str, span: Callable[[Turn], float], *pair: list[Turn]) -> Iterator[Row]:
    for statistic, percent in (("median", 50), ("p95", 95)):
        ours, theirs = (
            float(np.percentile([span(turn) for turn in turns], percent)) if turns else None
            for turns in pair
        )
        yield f"{name}, {statistic} (ms)", _figure(ours), _figure(theirs), _ratio(theirs, ours)


def _samples(turns: list[Turn]) -> str:
    return f"{len(turns)} ratings" if turns else ""


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}"


def _ratio(top: float | None, bottom: float | None) -> str:
    return _figure(top / bottom) if top and bottom else ""
