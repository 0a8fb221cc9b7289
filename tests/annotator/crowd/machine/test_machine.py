"""Whatever people do, in whatever order, the promises in `promises.py` hold after every step.

For a deeper run, set FIVEFOLD_MACHINE_RUNS, and FIVEFOLD_MACHINE_SEED for other sequences.
"""

import os

import hypothesis
from hypothesis.stateful import run_state_machine_as_test

from db.vocabulary import AttributeStatus, Source
from tests.annotator.crowd.machine.steps import Steps

RUNS = int(os.environ.get("FIVEFOLD_MACHINE_RUNS", "16"))
SEED = int(os.environ.get("FIVEFOLD_MACHINE_SEED", "0"))
FEWER_ON_POSTGRESQL = 5
SOURCES = {Source.CROWD, Source.DISCUSSION, Source.ADMIN, Source.MODEL}
CASES = {"decided early", "gold asked in part", "labelled in part", "sent back"}


def test_stored_state_always_follows_from_the_record(project, database_url, tmp_path):
    reached = set()
    run_state_machine_as_test(
        hypothesis.seed(SEED)(lambda: Steps(project, tmp_path, reached)),
        settings=hypothesis.settings(
            max_examples=RUNS // FEWER_ON_POSTGRESQL if database_url else RUNS,
            stateful_step_count=30,
            suppress_health_check=hypothesis.HealthCheck,
        ),
    )
    if not database_url:
        assert {*AttributeStatus, *SOURCES, *CASES} - reached == set()
