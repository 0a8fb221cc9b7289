import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from annotator.base.errors import FivefoldError
from annotator.cli import app
from annotator.crowd.admin import configure
from annotator.features import feature_failures, features_job
from annotator.features.extractor import STEP, Extractor
from annotator.features.inventory import Inventory
from annotator.intake.images import add_images
from annotator.jobs import ledger
from annotator.upkeep.removal import remove_images
from annotator.worker import loop
from db.vocabulary import JobKind, JobState
from tests.support.crowd import images, rate
from tests.support.pictures import write_pictures
from tests.support.server import eventually


@pytest.fixture
def project(project, tmp_path, monkeypatch):
    """12 images, of which the first 4 start the feature set, and the rest make two chunks."""
    monkeypatch.setattr("annotator.features.extractor.FIT_SAMPLE_SIZE", 4)
    monkeypatch.setattr("annotator.features.extractor.CHUNK", 4)
    configure.change_settings(project, backbone="halves", method="dpl", hold_out_share=0)
    write_pictures(tmp_path / "pictures", 12)
    add_images(project, [tmp_path / "pictures"])
    return project


@contextmanager
def command_stalled_after_a_chunk(project):
    stalled, released = threading.Event(), threading.Event()

    def progress(step, done, _):
        if (step, done) == (STEP, 8):
            stalled.set()
            assert released.wait(90)

    with ThreadPoolExecutor() as threads:
        command = threads.submit(features_job.take_over, project, progress)
        try:
            assert stalled.wait(90)
            yield
        finally:
            released.set()
        command.result()


def test_the_command_completes_the_features_as_the_job_that_was_queued(project):
    ledger.request(project, JobKind.FEATURES)
    result = CliRunner().invoke(app, ["features", "--project", str(project.folder)])
    assert (result.exit_code, result.stdout) == (0, "Every image has its features.\n")
    assert Inventory(project).missing() == []
    assert [job.state for job in ledger.recent(project, JobKind.FEATURES, 9)] == [JobState.DONE]


def test_the_worker_hands_its_job_over_to_the_command(project, monkeypatch):
    embedders, embed = [], Extractor.embed

    def embed_once_asked_to_give_way(*arguments):
        embedders.append(threading.current_thread())
        eventually(lambda: features_job.is_taken_over(project))
        return embed(*arguments)

    monkeypatch.setattr(Extractor, "embed", embed_once_asked_to_give_way)
    ledger.request(project, JobKind.FEATURES)
    working = threading.Thread(target=loop.run_next, args=[project])
    working.start()
    eventually(lambda: embedders)
    features_job.take_over(project)
    working.join()
    assert embedders == [working, threading.current_thread()]
    assert Inventory(project).missing() == []


def test_the_browsers_retrain_does_not_wait_for_the_command_and_a_second_one_is_refused(project):
    for image in images(project):
        rate(project, image.id, sunny=[image.id % 2] * 5)
    with command_stalled_after_a_chunk(project):
        ledger.request(project, JobKind.RETRAIN)
        assert loop.run_next(project)
        assert "Trained on 12 images" in ledger.latest(project, JobKind.RETRAIN).outcome
        assert ledger.latest(project, JobKind.FEATURES).state is JobState.RUNNING
        with pytest.raises(FivefoldError, match="already running"):
            features_job.take_over(project)


def test_the_command_goes_on_with_a_feature_set_that_replaced_its_own(project):
    with command_stalled_after_a_chunk(project):
        configure.change_settings(project, backbone="sky")
        Extractor(project).fill_frozen(only=[])
    assert Inventory(project).feature_set().backbone == "sky"
    assert Inventory(project).missing() == []


def test_a_job_that_gave_way_to_something_brief_does_not_call_the_other_files_unreadable(project):
    answers = iter([False, True])
    assert not features_job.run(
        project, None, Extractor(project), give_way=lambda: next(answers, False)
    )
    assert ledger.latest(project, JobKind.FEATURES).state is JobState.QUEUED


def test_images_that_are_removed_during_the_job_are_not_missed(project):
    extractor = Extractor(project)
    last = extractor.hashes[-1]
    remove_images(project, [row.id for row in images(project) if row.sha256 == last])
    assert features_job.run(project, None, extractor)


@pytest.mark.parametrize("mend", ["remove the image", "go back to the earlier backbone"])
def test_a_failure_is_no_longer_reported_once_no_features_are_missing(project, tmp_path, mend):
    features_job.take_over(project)
    if mend == "remove the image":
        add_images(project, write_pictures(tmp_path / "more", 1, seed=1), prefix="more")
        project.display_path(Inventory(project).missing()[0]).write_bytes(b"damaged")
    else:
        configure.change_settings(project, backbone="fast", weights=str(tmp_path / "gone"))
    with pytest.raises(FivefoldError, match="cannot be read"):
        features_job.take_over(project)
    assert "cannot be read" in feature_failures.current_failure(project)

    if mend == "remove the image":
        remove_images(project, [13])
    else:
        configure.change_settings(project, backbone="halves", weights=None)
    assert Inventory(project).missing() == []
    assert feature_failures.current_failure(project) is None
