"""The speed of Fivefold's rating desk beside Label Studio's labelling stream, in Chromium.

    python -m benchmarks.desk_speed IMAGES --label-studio EXECUTABLE

Run it from the repository's root, on a quiet machine. IMAGES is a folder of photos.
"""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path
from statistics import mean

from playwright.sync_api import Browser, sync_playwright

from benchmarks.desk_speed.fivefold import Fivefold
from benchmarks.desk_speed.label_studio import label_studio
from benchmarks.desk_speed.photos import LONG_SIDE, write_photos
from benchmarks.desk_speed.rater import launch
from benchmarks.desk_speed.report import ROUND_TRIP_MS, Results, table
from benchmarks.desk_speed.scenarios import WARM_UP, five_raters, one_rater, ratings_per_second
from benchmarks.desk_speed.tool import Tool

SCENARIOS = ("loopback", "round-trip", "five-raters", "requests")
MOST_RATINGS = 1000
SPARE_PHOTOS = 5  # the last rating too is followed by an image, and by a full hand


def main() -> None:
    options = _parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    ours, theirs = Results(), Results()
    with tempfile.TemporaryDirectory(prefix="desk-speed-") as name, sync_playwright() as playwright:
        scratch, browser = Path(name), launch(playwright)
        count = WARM_UP + max(options.ratings, options.ratings_each) + SPARE_PHOTOS
        photos = write_photos(options.images, scratch / "photos", count)
        kilobytes = mean(photo.stat().st_size for photo in photos) / 1000
        if options.label_studio:
            _announce("Label Studio: starting")
            with label_studio(options.label_studio, scratch, photos) as rival:
                theirs = _measure(browser, rival, options)
        if not options.no_fivefold:
            _announce("Fivefold: computing features")
            fivefold = Fivefold(scratch, photos)
            ours = _measure(browser, fivefold, options)
            if theirs.crowd:
                _announce("Fivefold: five raters at Label Studio's rate")
                rate = ratings_per_second(theirs.crowd)
                ours.held = five_raters(browser, fivefold, options.ratings_each, rate)
        print(table(ours, theirs))
        print(
            f"\nChromium {browser.version}, {os.cpu_count()} cores, {count} photos of {LONG_SIDE} "
            f"px and {kilobytes:.0f} KB on average. Each database held exactly what was submitted."
        )


def _measure(browser: Browser, tool: Tool, options: argparse.Namespace) -> Results:
    results = Results(tool.version)
    if "loopback" in options.scenarios:
        _announce(f"{tool.name}: one rater")
        results.loopback = one_rater(browser, tool, options.ratings)
    if "round-trip" in options.scenarios:
        _announce(f"{tool.name}: one rater, {ROUND_TRIP_MS} ms away")
        results.distant = one_rater(browser, tool, options.ratings, ROUND_TRIP_MS)
    if "five-raters" in options.scenarios:
        _announce(f"{tool.name}: five raters")
        results.crowd = five_raters(browser, tool, options.ratings_each)
    if "requests" in options.scenarios:
        _announce(f"{tool.name}: five raters, requests only")
        results.undrawn = five_raters(browser, tool, options.ratings_each, drawn=False)
    return results


def _announce(step: str) -> None:
    print(step, file=sys.stderr)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.desk_speed",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("images", type=Path, metavar="IMAGES")
    add("--label-studio", type=Path, metavar="EXECUTABLE", help="without it, Fivefold runs alone")
    add("--no-fivefold", action="store_true", help="run Label Studio alone")
    add("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    add("--ratings", type=int, default=30, help="timed, of the lone rater (%(default)s)")
    add("--ratings-each", type=int, default=20, help="timed, of each of the five (%(default)s)")
    options = parser.parse_args()
    if not all(1 <= count <= MOST_RATINGS for count in (options.ratings, options.ratings_each)):
        parser.error(f"A number of ratings runs from 1 to {MOST_RATINGS}.")
    if options.no_fivefold and not options.label_studio:
        parser.error("--no-fivefold needs --label-studio.")
    if options.label_studio and not options.label_studio.is_file():
        parser.error(f"There is no executable at {options.label_studio}.")
    return options


if __name__ == "__main__":
    main()
