"""A scripted rater in a browser context of their own. `pages/rater.js` is their other half."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright

from benchmarks.desk_speed.tool import ATTRIBUTES, Site, Tenths, Tool
from tests.support.browser import LAPTOP
from tests.support.browser import launch as launch_chromium

PAGES = Path(__file__).with_name("pages")
# Blocking by Playwright's routes would slow every local request, and turn off the cache.
LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@dataclass(frozen=True)
class Turn:
    """The course of one rating, in milliseconds since 1970 by the page's clock."""

    submitted: float
    painted: float  # the next image
    sent: float  # the request that carried this rating
    acknowledged: float


class Rater:
    def __init__(self, page: Page, number: int, submit_key: str) -> None:
        self.number, self._page, self._submit_key = number, page, submit_key
        self.given: list[Tenths] = []
        self.rng = random.Random(number)

    def add_round_trip(self, milliseconds: int) -> None:
        """Chromium holds each reply until this long after its request: a floor, not a surcharge."""
        devtools = self._page.context.new_cdp_session(self._page)
        devtools.send("Network.enable")
        unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.emulateNetworkConditions", unlimited | {"latency": milliseconds})

    def rate_by_key(self, pause_ms: float) -> None:
        """Submit by a real key press, `pause_ms` after the image was painted."""
        turn = {"tenths": self._choose(), "pauseMs": pause_ms}
        self._page.evaluate("turn => rater.prepare(turn)", turn)
        self._page.keyboard.press(self._submit_key)
        time.sleep(0.1)  # so that our next call does not compete with the frame being timed

    def start(self, times: Sequence[float], drawn: bool) -> None:
        """Leave the page to submit a rating at each of these times, or as soon after as it can."""
        plan = [{"tenths": self._choose(), "at": 1000 * at} for at in times]
        self._page.evaluate(f"plan => rater.{'start' if drawn else 'startByRequests'}(plan)", plan)

    def finish(self) -> list[Turn]:
        """Every rating so far, once the server has acknowledged the last."""
        return [Turn(**turn) for turn in self._page.evaluate("rater.finish()")]

    def _choose(self) -> list[int]:
        self.given.append(tuple(self.rng.randint(0, 10) for _ in ATTRIBUTES))
        return list(self.given[-1])


def launch(playwright: Playwright) -> Browser:
    return launch_chromium(playwright, full=True, args=LOOPBACK_ONLY)


@contextmanager
def seated(browser: Browser, tool: Tool, count: int) -> Iterator[list[Rater]]:
    """Raters at the first image of a new project, whose database is checked when they leave."""
    scripts = "\n".join((PAGES / name).read_text() for name in (tool.script, "rater.js"))
    with tool.site() as site:
        raters = []
        for number in range(count):
            page = browser.new_context(viewport=LAPTOP).new_page()
            page.set_default_timeout(120_000)
            page.add_init_script(f"{{\n{scripts}\n}}")
            site.enter(page, number)
            page.evaluate("rater.sitDown()")
            raters.append(Rater(page, number, tool.submit_key))
        yield raters
        # Not after a failure: an interrupted Playwright never answers, and the server must stop.
        for context in browser.contexts:
            context.close()
        _check_database(tool, site, raters)


def _check_database(tool: Tool, site: Site, raters: Sequence[Rater]) -> None:
    ratings = site.stored()
    submitted = Counter((rater.number, tenths) for rater in raters for tenths in rater.given)
    stored = Counter((rating.rater, rating.tenths) for rating in ratings)
    repeats = len(ratings) - len({(rating.rater, rating.image) for rating in ratings})
    if stored != submitted or repeats:
        raise SystemExit(
            f"{tool.name}'s database lacks {(submitted - stored).total()} of the ratings, holds "
            f"{(stored - submitted).total()} that nobody gave, and {repeats} for an image that "
            "their rater had rated already."
        )
