from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from learning.features.backbones.cnn import CnnBackbone
from learning.features.backbones.trunk import Trunk
from learning.features.pictures import PictureFiles
from learning.fine_tuning import training
from learning.fine_tuning.loader import CropBatch
from learning.fine_tuning.recipes import DefaultRecipe, PaperRecipe
from learning.fine_tuning.training import CnnTrainer, fine_tune
from learning.models.targets import Targets
from tests.support.devices import OneDevice, running_out_of_memory
from tests.support.pictures import picture

COUNT = 16
RED = np.arange(COUNT) % 2
PICTURES = [
    Image.blend(picture(n), Image.new("RGB", (96, 64), "red" if red else "blue"), 0.5)
    for n, red in enumerate(RED)
]
QUICK = DefaultRecipe(batch=8, epochs=2)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    for module in ("learning.features.backbones.cnn", "learning.fine_tuning.training"):
        monkeypatch.setattr(f"{module}.chosen_device", lambda: torch.device("cpu"))


@pytest.fixture
def trunk():
    torch.manual_seed(0)
    small = {"input_size": (3, 32, 32)}
    return Trunk(timm.create_model("test_resnet", pretrained_cfg_overlay=small), [4, 8]).eval()


def tune(trunk, recipe=QUICK, unknown=np.nan, **options):
    """The second attribute is known of no image but the first."""
    known = np.c_[np.ones(COUNT), np.arange(COUNT) == 0].astype(np.float32)
    targets = Targets(np.where(known, RED[:, None], unknown).astype(np.float32), known)
    files = PictureFiles(range(COUNT), lambda row: PICTURES[row].copy())
    return fine_tune(trunk, files, targets, recipe, **options)


def separation(backbone):
    pooled = backbone.embed(PICTURES).pooled
    red, blue = pooled[RED == 1], pooled[RED == 0]
    return np.linalg.norm(red.mean(axis=0) - blue.mean(axis=0)) / (red.std(0) + blue.std(0)).sum()


@pytest.mark.parametrize(
    "recipe",
    [DefaultRecipe(batch=8, relative_rate=0.02), PaperRecipe(batch=8, epochs=10, rate=2e-3)],
)
def test_it_moves_the_labels_apart_and_leaves_the_pretrained_weights_alone(trunk, recipe):
    before = CnnBackbone(trunk)
    assert separation(tune(trunk, recipe)) > 1.2 * separation(before)
    assert CnnBackbone(trunk).fingerprint == before.fingerprint


def test_the_seed_decides_the_weights_and_unknown_strengths_do_not(trunk):
    first = tune(trunk).fingerprint
    assert tune(trunk, unknown=1).fingerprint == first != tune(trunk, seed=1).fingerprint


def test_out_of_memory_means_smaller_parts_of_the_same_batch(trunk, monkeypatch):
    monkeypatch.setattr(training, "NOISE", 0)
    recipe = replace(QUICK, dropout=0, relative_rate=0.02)
    expected = tune(trunk, recipe).embed(PICTURES).pooled
    with running_out_of_memory(trunk.network.layer4, above=3) as sizes:
        tuned = tune(trunk, recipe)
        assert sizes == [8, 4] + [2] * 16
        np.testing.assert_allclose(tuned.embed(PICTURES).pooled, expected, atol=1e-3)
    assert not np.allclose(CnnBackbone(trunk).embed(PICTURES).pooled, expected, atol=1e-2)


def test_a_device_that_cannot_hold_one_image_is_an_error(trunk):
    with (
        running_out_of_memory(trunk.network.layer4, above=0),
        pytest.raises(torch.OutOfMemoryError),
    ):
        tune(trunk)


def test_divergence_is_an_error_and_not_a_backbone(trunk):
    with pytest.raises(RuntimeError, match="diverged"):
        tune(trunk, replace(QUICK, relative_rate=1e20))


def test_mixed_precision_gives_nearly_the_same_weights(trunk, monkeypatch):
    recipe, types = replace(QUICK, relative_rate=0.02), set()
    before, full = (b.embed(PICTURES).pooled for b in (CnnBackbone(trunk), tune(trunk, recipe)))
    with monkeypatch.context() as patch:
        patch.setattr("learning.device.mixes_precision", lambda _: True)
        trunk.network.conv1.register_forward_hook(lambda *call: types.add(call[2].dtype))
        mixed = tune(trunk, recipe)
    assert types == {torch.bfloat16}
    gap = np.linalg.norm(mixed.embed(PICTURES).pooled - full)
    assert gap < 0.3 * np.linalg.norm(before - full)


def test_a_cnn_whose_values_overflow_float16_is_fine_tuned_in_mixed_precision(trunk, monkeypatch):
    trunk.network.conv1[0].weight.data *= 1e6
    monkeypatch.setattr("learning.device.mixes_precision", lambda _: True)
    assert tune(trunk).fingerprint != CnnBackbone(trunk).fingerprint


def test_every_tensor_of_a_step_is_on_the_device(trunk):
    meta = torch.device("meta")
    trainer = CnnTrainer(trunk, 2, PaperRecipe(), meta)
    pixels = torch.zeros(4, 32, 32, 3, dtype=torch.uint8)
    batch = CropBatch(pixels.to(meta), *torch.ones(2, 4, 2, device=meta))
    with OneDevice():
        assert trainer.step(batch).device == meta
        with pytest.raises((AssertionError, RuntimeError), match=r"tensors on|device"):
            trainer.step(batch._replace(pixels=pixels))
