from contextlib import ExitStack

from annotator.crowd.admin import configure
from annotator.jobs import ledger
from annotator.project.locks import Lock
from annotator.worker import imports, loop
from db.vocabulary import JobKind, JobState
from tests.support.pictures import write_pictures
from tests.support.server import eventually, worker_alone


def test_a_worker_stands_by_while_there_is_another_and_then_says_what_it_does(project, tmp_path):
    configure.change_settings(project, backbone="halves")
    write_pictures(tmp_path / "photos", 3)
    assert ledger.no_worker_notice(project) is None
    imports.request_folder(project, str(tmp_path / "photos"))
    assert ledger.no_worker_notice(project) == ledger.NO_WORKER

    log = tmp_path / "worker.log"
    with ExitStack() as until_the_end:
        with project.lock(Lock.WORKER):
            until_the_end.enter_context(worker_alone(project.folder, log))
            eventually(lambda: loop.STANDING_BY in log.read_text())
            assert ledger.no_worker_notice(project) is None
            assert ledger.latest(project, JobKind.IMPORT).state is JobState.QUEUED
        eventually(lambda: "Every image has its features." in log.read_text())

    said = [line.partition("  ")[2] for line in log.read_text().splitlines()[1:]]
    assert said[:3] == [loop.STANDING_BY, loop.READY, "Starting the import job."]
    assert {"Adding images…", "Added 3 images."} < set(said)
    assert ledger.latest(project, JobKind.IMPORT).attempts == 1
