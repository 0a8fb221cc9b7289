"""Kill the server, the worker or an export with SIGKILL at random moments, and check the project.

    python -m benchmarks.kills [--kills 200] [--seed 0] [--only retrain]

The processes are the real ones, on 72 images with the `fast` backbone. A kill counts if it cut the
work short. The seed decides at what share of the work's time each comes, and the machine the rest.
The exit status is 1 if anything was violated.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.kills.forks import fork_server
from benchmarks.kills.scenarios import SCENARIOS
from benchmarks.kills.sites import Template
from benchmarks.kills.trials import KillTrial, KillTrials

HEADINGS = ["Work", "Seconds", "Kills", "Misses", "Of the", "During", "Then", "Violations"]


def tally(words: Iterable[object]) -> str:
    return ", ".join(f"{word} {count}" for word, count in Counter(words).most_common())


def row(name: str, duration: float, trials: list[KillTrial]) -> list[object]:
    landed = [trial for trial in trials if trial.where]
    return [
        *(name, f"{duration:.2f}", len(landed), len(trials) - len(landed)),
        tally(trial.victim for trial in landed),
        tally(trial.where for trial in landed),
        tally(trial.outcome for trial in landed),
        sum(len(trial.violations) for trial in trials),
    ]


def show(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=[kind.name for kind in SCENARIOS])
    options = parser.parse_args()
    kinds = [kind for kind in SCENARIOS if kind.name in (options.only or [kind.name])]

    violated = False
    with fork_server() as forks, tempfile.TemporaryDirectory() as folder:
        template = Template.build(forks, Path(folder))
        show(HEADINGS)
        show(["---"] * len(HEADINGS))
        for place, kind in enumerate(kinds):
            runs, trials = KillTrials(template, kind, options.seed), list[KillTrial]()
            for number in range(len(range(place, options.kills, len(kinds)))):
                trials += runs.until_one_lands(kind.victims[number % len(kind.victims)])
                if trials[-1].violations:
                    violated = True
                    print(f"{kind.name}: {trials[-1]}", file=sys.stderr)
            show(row(kind.name, runs.duration, trials))
    sys.exit(violated)


if __name__ == "__main__":
    main()
