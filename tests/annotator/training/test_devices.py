"""The device setting in a project, with simulated GPUs."""

import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure
from annotator.features import features_job
from annotator.intake.images import add_images
from annotator.overview import status
from annotator.training.predictor import Predictor
from annotator.training.retrain import retrain, retrain_isolated
from learning.device_choice import a_gpu_has_failed
from learning.models.model import Model
from tests.support import taught
from tests.support.devices import NO_KERNEL, STICKY_ERROR, simulated_gpus
from tests.support.pictures import write_pictures


@pytest.fixture
def project(tmp_path_factory, tmp_path):
    with taught.copy_of_project(tmp_path_factory, tmp_path / "project") as copy:
        yield copy


@pytest.fixture
def uses(project, tmp_path):
    """Computing features, predicting and retraining, each with an image that needs the CNN."""
    new, other = write_pictures(tmp_path / "more", 2, seed=1)
    add_images(project, [new], prefix="more")
    return [
        lambda: features_job.take_over(project),
        lambda: list(Predictor(project).rows([other], pytest.fail)),
        lambda: retrain(project),
    ]


def test_an_unsupported_card_is_refused_by_name_and_passed_over_by_auto(project, uses):
    with simulated_gpus("cuda") as errors:
        errors["cuda"] = NO_KERNEL
        configure.change_settings(project, device="cuda")
        for use in uses:
            with pytest.raises(FivefoldError, match=r'set to "cuda".*no kernel image'):
                use()
        configure.change_settings(project, device="auto")
        *_, retrained = [use() for use in uses]
    assert retrained.model.device == "cpu"
    assert '(cpu, because "cuda" does not work with this PyTorch: CUDA error' in retrained.summary


def test_the_cpu_setting_keeps_every_network_off_a_gpu_that_works(project, uses):
    configure.change_settings(project, device="cpu")
    with simulated_gpus("cuda"):  # it passes the trial, and can hold no network
        *_, retrained = [use() for use in uses]
    assert "images (cpu)." in retrained.summary


def test_a_gpu_that_fails_in_a_retrain_is_reported_and_not_used_again(project, monkeypatch):
    def fail(*_):
        raise RuntimeError(STICKY_ERROR)

    monkeypatch.setattr(Model, "train", fail)
    with simulated_gpus("cuda"):
        with pytest.raises(FivefoldError, match='set the device to "cpu"'):
            retrain(project)
        assert a_gpu_has_failed()
    assert (
        '"cuda" failed (CUDA error: an illegal memory access' in status.failure_notices(project)[0]
    )


def test_a_notebooks_retrain_leaves_its_process_only_if_it_may_use_a_gpu(project, monkeypatch):
    monkeypatch.setattr(Model, "train", lambda *_: pytest.fail("It trains in this process."))
    steps = set()
    with simulated_gpus("cuda"):
        summary = retrain_isolated(project, open_round=False, progress=lambda s, *_: steps.add(s))
        assert summary.startswith("Trained on")
        assert "Training" in steps
        configure.change_settings(project, device="cpu")
        with pytest.raises(pytest.fail.Exception):
            retrain_isolated(project, open_round=False)
