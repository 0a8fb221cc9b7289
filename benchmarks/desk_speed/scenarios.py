"""What the raters do. Each scenario returns their timed ratings, without the warm-up."""

import time

from playwright.sync_api import Browser

from benchmarks.desk_speed.rater import Turn, seated
from benchmarks.desk_speed.tool import RATERS, Tool

WARM_UP = 3
# A fixed pause would always submit at the same point between two frames.
PAUSE_MS = (400, 600)


def one_rater(browser: Browser, tool: Tool, ratings: int, round_trip_ms: int = 0) -> list[Turn]:
    """A person at a brisk pace."""
    with seated(browser, tool, 1) as [rater]:
        if round_trip_ms:
            rater.add_round_trip(round_trip_ms)
        for _ in range(WARM_UP + ratings):
            rater.rate_by_key(rater.rng.uniform(*PAUSE_MS))
        turns = rater.finish()[WARM_UP:]
    fastest = min(turn.acknowledged - turn.sent for turn in turns)
    if fastest < round_trip_ms - 1:  # the page's clock is coarse
        raise SystemExit(f"The round trip was not emulated: a save took only {fastest:.0f} ms.")
    return turns


def five_raters(
    browser: Browser, tool: Tool, ratings: int, per_second: float | None = None, drawn: bool = True
) -> list[Turn]:
    """All at once: without pauses, or held to `per_second` ratings between them.

    Five pages that draw without a pause take most of two cores, and then delay their own requests.
    With `drawn` off they only make the requests, which shows the server's part.
    """
    slot = RATERS / per_second if per_second else 0
    with seated(browser, tool, RATERS) as raters:
        for rater in raters:
            rater.start([time.time()] * WARM_UP, drawn)
        for rater in raters:
            rater.finish()
        start = time.time() + 1  # by when every page has its plan
        for rater in raters:
            # At a random moment of each slot, since raters who took turns would never collide.
            rater.start([start + slot * (n + rater.rng.random()) for n in range(ratings)], drawn)
        return [turn for rater in raters for turn in rater.finish()[WARM_UP:]]


def ratings_per_second(turns: list[Turn]) -> float:
    span = max(turn.acknowledged for turn in turns) - min(turn.submitted for turn in turns)
    return 1000 * len(turns) / span
