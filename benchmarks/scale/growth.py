"""The time and memory of each command, from an empty folder to a large project.

    python -m benchmarks.scale.growth FOLDER [--images 10000 100000]

Nine images in ten are rated, with five ratings for each image of the project. The projects stay in
FOLDER, named by their size, for `load` and `pages`.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.scale import material
from benchmarks.scale.usage import cpu_seconds
from tests.support.server import FIVEFOLD

SAMPLE_SECONDS = 0.02


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of resident memory

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.megabytes:,.0f} MB"


def run(project: Path, *arguments: object) -> Cost:
    command = [*FIVEFOLD, *map(str, arguments), "--project", str(project)]
    start, cpu, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            cpu, peak = cpu_seconds(process), max(peak, process.memory_info().rss)
        time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, cpu, peak / 1e6)


def grow(project: Path, images: int, rated: int) -> Iterator[tuple[str, Cost]]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        pictures, ratings, out = (Path(scratch, name) for name in ("in", "in.csv", "out.csv"))
        material.write_ratings(ratings, material.write_images(pictures, images, rng), rated, rng)
        run(project, "init", "--backbone", "fast")
        steps = {
            "add-images": ["add-images", pictures, "--group-pattern", material.GROUP_PATTERN],
            "add-ratings": ["add-ratings", ratings],
            "features": ["features"],
            "retrain": ["retrain"],
            "export": ["export", out],
            "export --format ratings": ["export", out, "--format", "ratings"],
        }
        for name, arguments in steps.items():
            yield name, run(project, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    for images in options.images:
        for name, cost in grow(options.folder / str(images), images, images * 9 // 10):
            print(f"{images:,} images, {name}: {cost}", flush=True)


if __name__ == "__main__":
    main()
