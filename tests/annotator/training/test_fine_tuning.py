import shutil

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from sqlalchemy import select

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure
from annotator.crowd.queue import holdout
from annotator.features.extractor import Extractor
from annotator.images.image_files import open_display
from annotator.intake.images import add_images
from annotator.project import Project
from annotator.project.settings import Settings
from annotator.training import fine_tuning
from annotator.training.retrain import retrain
from db.tables import FeatureSet, Image
from learning.fine_tuning.guard import TuningComparison
from learning.fine_tuning.recipes import DefaultRecipe
from learning.models.model import Model
from learning.selectors.registry import SELECTORS
from tests.support.crowd import images, rate
from tests.support.devices import simulated_gpus
from tests.support.pictures import write_pictures


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """30 rated images, of which 5 are held out, and a tiny CNN."""
    folder = tmp_path_factory.mktemp("tuning")
    torch.manual_seed(0)
    save_file(timm.create_model("test_resnet").state_dict(), folder / "weights")
    write_pictures(folder / "pictures", 30)
    settings = Settings(
        backbone="test_resnet", weights=str(folder / "weights"), fine_tune="always", method="dpl"
    )
    with Project.create(folder / "project", ["sunny"], settings.changed(raters=1)) as project:
        add_images(project, [folder / "pictures"])
        retrain(project)
        holdout.bring_up_to_date(project)
        for row in images(project):
            rate(project, row.id, sunny=[row.id % 2])
    return project.folder


@pytest.fixture
def project(template, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "FEWEST_RATED", 20)
    monkeypatch.setattr(
        fine_tuning, "recipe_for", lambda _: DefaultRecipe(8, 1, relative_rate=0.05)
    )
    monkeypatch.setattr(TuningComparison, "is_better", True)
    with Project.open(shutil.copytree(template, tmp_path / "project")) as copy:
        yield copy


def tuned_folders(project):
    return [path.name for path in project.folder.glob("features/tuned-*")]


def set_of(project, model):
    with project.read() as session:
        return session.get_one(FeatureSet, model.feature_set_id)


def test_a_better_cnn_is_used_and_has_seen_neither_the_hold_out_nor_the_images_that_judged_it(
    project, monkeypatch
):
    shown, lessons = [], []
    monkeypatch.setattr(
        fine_tuning, "open_display", lambda *at: shown.append(at[1]) or open_display(*at)
    )
    train = Model.train
    monkeypatch.setattr(Model, "train", lambda *given: lessons.append(given[0]) or train(*given))
    result = retrain(project)

    assert "on 20 images took the error on 5 others" in result.summary
    assert "so the fine-tuned CNN is used" in result.summary
    tuned = Extractor(project).feature_set()
    assert (tuned.id, tuned.tuned_from_id) == (result.model.feature_set_id, 1)
    trained = sorted(images(project, Image.split == "train"), key=lambda row: row.id)
    assert lessons[0].unseen.tolist() == [row.sha256 not in shown for row in trained]
    assert len(shown) == 20 == (~lessons[0].unseen).sum()


def test_later_imports_and_other_pictures_get_the_models_own_weights(project, tmp_path):
    tuned = set_of(project, retrain(project).model)
    old = images(project)[0].sha256
    write_pictures(tmp_path / "more", 1, seed=1)
    add_images(project, [tmp_path / "more"], prefix="more")
    (new,) = Extractor(project).missing()
    assert Extractor(project).fill().id == tuned.id
    frozen = Extractor(project).frozen_set()

    configure.change_settings(project, backbone="halves", weights=None)
    extractor = Extractor(project)
    fresh = extractor.embed([open_display(project, key) for key in (old, new)], tuned).pooled
    np.testing.assert_allclose(extractor.cache(tuned).read([old, new]).pooled, fresh, atol=1e-3)
    assert not np.allclose(extractor.cache(frozen).read([old, new]).pooled, fresh, atol=1e-2)


def test_each_fine_tuning_starts_afresh_and_only_the_latest_stays_on_the_disk(project):
    first = set_of(project, retrain(project).model)
    project.features_folder("tuned-by-a-killed-retrain").mkdir()
    assert set_of(project, retrain(project).model).key == first.key
    configure.change_settings(project, seed=1)
    second = set_of(project, retrain(project).model)
    assert tuned_folders(project) == [f"tuned-{second.key}"]
    with pytest.raises(FivefoldError, match=r"gone or damaged\. Retrain"):
        Extractor(project).embed([], first)


def test_a_failed_retrain_leaves_the_old_set_in_use_and_nothing_of_the_new(project, monkeypatch):
    old = set_of(project, retrain(project).model)
    configure.change_settings(project, seed=1)
    monkeypatch.setitem(SELECTORS, "addl", None)  # fails at the very last step
    with pytest.raises(AttributeError):
        retrain(project)
    assert Extractor(project).feature_set().id == old.id
    assert tuned_folders(project) == [f"tuned-{old.key}"]
    with project.read() as session:
        assert session.scalars(select(FeatureSet.id)).all() == [1, old.id]


def test_without_a_clear_gain_the_project_goes_back_to_the_pretrained_cnn(project, monkeypatch):
    retrain(project)
    monkeypatch.setattr(TuningComparison, "is_better", False)
    result = retrain(project)
    assert "no clear gain, so the pretrained CNN is used" in result.summary
    assert result.model.feature_set_id == Extractor(project).feature_set().id == 1
    assert tuned_folders(project) == []


def test_a_device_that_fails_costs_the_fine_tuning_and_not_the_retrain(project, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB")

    monkeypatch.setattr("learning.features.backbones.trunk.Trunk.pooled", full)
    result = retrain(project)
    assert "Fine-tuning failed (CUDA out of memory), so the pretrained" in result.summary
    assert result.model.feature_set_id == 1


def test_a_few_large_groups_leave_too_little_to_fine_tune_on(project, monkeypatch):
    monkeypatch.setattr("learning.fine_tuning.guard.FEWEST_LEFT_OUT_GROUPS", 20)
    assert "not fine-tuned: the rated images are of too few groups" in retrain(project).summary


@pytest.mark.parametrize(
    ("device", "changes", "note"),
    [
        ("cpu", {"fine_tune": "with a GPU"}, None),
        ("mps", {"fine_tune": "with a GPU"}, None),
        ("mps", {"fine_tune": "always"}, "fine-tuned once 300 images can be trained on"),
        ("cuda", {"fine_tune": "never"}, None),
        ("cuda", {"fine_tune": "with a GPU"}, "fine-tuned once 300 images can be trained on"),
        ("cuda", {"backbone": "halves", "weights": None}, '"halves" has no CNN to fine-tune'),
    ],
)
def test_the_summary_says_why_a_wanted_fine_tuning_was_skipped(
    project, monkeypatch, device, changes, note
):
    monkeypatch.setattr(fine_tuning, "FEWEST_RATED", 300)
    configure.change_settings(project, device=device, **changes)
    with simulated_gpus("cuda", "mps"):
        summary = retrain(project).summary
    assert note in summary if note else "tun" not in summary
