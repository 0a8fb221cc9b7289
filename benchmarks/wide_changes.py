"""How long a change to the whole of a large project takes, and how long it holds up a rater.

    python -m benchmarks.wide_changes [--images 100000]

Every image has five ratings of five attributes.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from annotator.crowd.admin import configure, decisions, exclusion
from annotator.crowd.people import accounts
from benchmarks.timed_project import HEADER, TimedProject


def measure(project: TimedProject, images: int) -> None:
    admin = accounts.invite(project, "Simulated admin", admin=True, simulated=True).user
    first = project.attributes()[0].id
    print(HEADER)
    with project.step("Change the threshold"):
        configure.change_settings(project, variance_threshold=0.1)
    with project.step("Exclude a rater of a quarter of the images"):
        exclusion.set_excluded(project, admin, user_id=1, excluded=True)
    with project.step("Add an attribute"):
        added = configure.add_attribute(project, "windy")
    with project.step("Reopen every image for it"):
        configure.reopen_for(project, added.id)
    with project.step("Decide an attribute of every image"):
        decisions.decide_many(project, admin, range(1, images + 1), first, True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    images = parser.parse_args().images
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        build = ["-m", "benchmarks.large_project", str(folder), "--images", str(images)]
        subprocess.run([sys.executable, *build], check=True)  # apart, for the sake of the peak
        with TimedProject.open(folder) as project:
            measure(project, images)


if __name__ == "__main__":
    main()
