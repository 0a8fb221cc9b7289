"""Timing a scenario undisturbed, and then killing it at random moments within that time."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.kills import checks
from benchmarks.kills.forks import wait_for
from benchmarks.kills.scenarios import Scenario
from benchmarks.kills.sites import KillSite, Template

MOST_MISSES = 20  # in a row
LEEWAY = 1.2  # on the measured time, so that kills reach the last steps of a slower run


@dataclass
class KillTrial:
    """One kill, and what came of it."""

    victim: str
    seconds: float  # into the work
    where: str | None = None  # None for a miss: the work was over
    outcome: str = ""
    violations: list[str] = field(default_factory=list)


class KillTrials:
    """Seeded kills of one scenario, each compared with an undisturbed run."""

    def __init__(self, template: Template, kind: type[Scenario], seed: int) -> None:
        self._template, self._kind = template, kind
        self._random = random.Random(f"{seed} {kind.name}")
        with self._begun() as scenario:
            start = time.monotonic()
            scenario.wait()
            self.duration = time.monotonic() - start
            self._expected = scenario.result()

    def until_one_lands(self, victim: str) -> Iterator[KillTrial]:
        """Yield trials until one cuts the work short. A kill after its end proves little."""
        latest = LEEWAY * self.duration
        for _ in range(MOST_MISSES):
            trial = KillTrial(victim, self._random.uniform(0, latest))
            try:
                self._run(trial)
            except Exception as error:
                trial.violations.append(f"{type(error).__name__}: {error}")
            yield trial
            if trial.where or trial.violations:
                return
            latest = trial.seconds  # the work takes less than that
        raise RuntimeError(f"No kill landed in the {self._kind.name}.")

    def _run(self, trial: KillTrial) -> None:
        with self._begun() as scenario:
            site, due = scenario.site, time.monotonic() + trial.seconds
            process = scenario.process(trial.victim)
            time.sleep(max(0, due - time.monotonic()))
            if not _kill(process):
                return
            if trial.victim == "server":
                site.server.wait()
            trial.where = scenario.interrupted_step()
            trial.violations += scenario.violations()
            if trial.where is None:
                return

            if trial.victim == "server":
                site.serve()
            trial.outcome = scenario.resume()
            if scenario.result() != self._expected:
                trial.violations.append("The result differs from that of an undisturbed run.")
            trial.violations += checks.violations(site.folder, site.acknowledged)
            trial.violations += _leftovers(site)
            trial.violations += [it.output for it in site.commands if "Traceback" in it.output]

    @contextmanager
    def _begun(self) -> Iterator[Scenario]:
        with (
            tempfile.TemporaryDirectory() as folder,
            KillSite(self._template, Path(folder)) as site,
            self._kind(site) as scenario,
        ):
            scenario.begin()
            yield scenario


def _kill(process: psutil.Process | None) -> bool:
    """Kill a process, and return whether there was one to kill."""
    with suppress(psutil.NoSuchProcess):
        if process:
            process.kill()
            process.wait()
            return True
    return False


def _leftovers(site: KillSite) -> Iterator[str]:
    """Report leftover files, after giving a new worker time to clear them."""
    folders = site.folder, site.temporary, site.exports
    with suppress(TimeoutError):
        wait_for(lambda: not checks.leftovers(*folders), "the clearing", every=0.25, patience=20)
        return
    yield f"Left over: {', '.join(map(str, checks.leftovers(*folders)[:3]))}"
