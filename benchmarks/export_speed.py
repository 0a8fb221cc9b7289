"""The time and memory that `fivefold export` takes on a large project, start-up included.

    python -m benchmarks.export_speed [--images 100000] [--format dataset] [--project FOLDER]

Each image has five ratings of five attributes. The target for the dataset of 100,000 images is
under 10 s and 500 MB.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from annotator.project import Project
from benchmarks.large_project import build

SAMPLE_SECONDS = 0.01


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds, CPU seconds and the peak of resident megabytes. The last two are sampled."""
    start, cpu, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
            cpu = sum(process.cpu_times()[:2])
        time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, cpu, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--format", choices=["dataset", "ratings"], default="dataset")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--project", type=Path, help="Build it here, or use the one that is here.")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder, out = options.project or Path(scratch, "project"), Path(scratch, "out.csv")
        if not Project.exists(folder):
            build(folder, options.images)
        command = [sys.executable, "-m", "annotator", "export", str(out)]
        command += ["--project", str(folder), "--format", options.format]
        for _ in range(options.runs):
            seconds, cpu, megabytes = measure(command)
            rows = len(pd.read_csv(out, usecols=["file"]))
            print(f"{rows:,} rows: {seconds:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
