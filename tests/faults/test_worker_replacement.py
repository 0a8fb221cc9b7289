"""After a device's error or a crash, the admin is told and the next job starts in a new process."""

import os
from pathlib import Path

import pytest

from annotator.crowd.admin import configure
from annotator.features import feature_failures
from annotator.intake.images import add_images
from annotator.jobs import ledger
from annotator.overview import status
from annotator.project.locks import Lock
from annotator.worker import loop
from benchmarks.kills.forks import wait_for
from benchmarks.kills.sites import WORKER
from db.vocabulary import JobKind, JobState
from tests.support.pictures import write_pictures

ENDED = JobState.DONE, JobState.FAILED


@pytest.fixture
def project(site):
    with site.open() as opened:
        yield opened


def worker_of(command, after=None):
    return wait_for(lambda: (it := command.child(WORKER)) != after and it, "a new worker")


def test_a_device_error_ends_the_worker_once_and_a_retrain_on_the_cpu_does_not(
    site, project, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    configure.change_settings(project, device="cuda")
    command = site.start("worker")
    first = worker_of(command)
    add_images(project, write_pictures(tmp_path / "more", 1, seed=1), prefix="more")
    wait_for(lambda: command.output.count(loop.READY) == 2, "the next worker")
    second = worker_of(command, after=first)
    assert loop.GPU_FAILED in command.output
    assert 'The device is set to "cuda"' in feature_failures.current_failure(project)

    # Its first chores come before it takes this job, and must not ask for the features again.
    ledger.request(project, JobKind.RETRAIN)
    assert site.job(JobKind.RETRAIN, 2, *ENDED).state is JobState.FAILED
    assert 'The device is set to "cuda"' in status.failure_notices(project)[0]
    assert command.output.partition("Starting the retrain")[0].count("Starting the features") == 1

    configure.change_settings(project, device="cpu")
    worker_of(command, after=second)
    wait_for(lambda: "Every image has its features." in command.output, "the features")
    third = worker_of(command)
    for number in (3, 4):
        ledger.request(project, JobKind.RETRAIN)
        assert site.job(JobKind.RETRAIN, number, *ENDED).state is JobState.DONE
    assert (worker_of(command), status.failure_notices(project)) == (third, [])


def test_the_worker_command_outlives_a_crash_and_leaves_no_process_behind(site, project):
    command = site.start("worker")
    first = worker_of(command)
    ledger.request(project, JobKind.RETRAIN)
    site.job(JobKind.RETRAIN, 2, JobState.RUNNING)
    first.kill()
    second = worker_of(command, after=first)
    assert site.job(JobKind.RETRAIN, 2, *ENDED).state is JobState.FAILED
    assert ledger.KILLED in status.failure_notices(project)[0]
    ledger.request(project, JobKind.RETRAIN)
    assert site.job(JobKind.RETRAIN, 3, *ENDED).state is JobState.DONE

    # On Windows, waiting on a pipe there would stall every import of numpy, scipy or torch.
    assert Path(f"/proc/{second.pid}/fd/0").samefile(os.devnull)
    command.process().kill()
    command.wait()  # for all that share its output
    assert not project.is_held(Lock.WORKER)
