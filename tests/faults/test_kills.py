"""One kill in each kind of work. `python -m benchmarks.kills` makes two hundred."""

import pytest

from benchmarks.kills.scenarios import Export, ImportImages, Migrate, Rate, Retrain
from benchmarks.kills.trials import KillTrials


@pytest.mark.parametrize(
    ("kind", "victim"),
    [
        (Rate, "server"),
        (ImportImages, "server"),
        (Retrain, "worker"),
        (Export, "command"),
        (Migrate, "server"),
    ],
)
def test_a_kill_loses_nothing_and_the_work_ends_as_if_undisturbed(template, kind, victim):
    trials = list(KillTrials(template, kind, seed=0).until_one_lands(victim))
    assert [violation for trial in trials for violation in trial.violations] == []
    assert trials[-1].outcome in ("resumed", "failed visibly")
