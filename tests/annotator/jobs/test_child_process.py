import os

import pytest

from annotator.base.errors import FivefoldError
from annotator.jobs.child_process import run


def die(project, progress):
    print("What a library prints is no message.", flush=True)
    progress("Dying", 0, 0)
    os._exit(1)


def test_a_process_that_dies_is_reported_after_its_progress(project):
    steps = []
    with pytest.raises(FivefoldError, match="stopped unexpectedly"):
        run(project, die, lambda *step: steps.append(step))
    assert steps == [("Dying", 0, 0)]
