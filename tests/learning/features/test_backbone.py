import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from learning.device import best_device
from learning.features import backbone as module
from learning.features.backbone import Backbone, BackboneError, check_name
from learning.features.presets import PRESETS


@pytest.fixture(scope="module")
def backbone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "best_device", lambda: torch.device("cpu"))
        return Backbone("fast")


@pytest.fixture(scope="module")
def plain_timm():
    return timm.create_model(PRESETS["fast"], pretrained=True).eval()


@pytest.fixture
def images(rng):
    noise = rng.integers(0, 256, (10, 6, 6, 3), dtype=np.uint8)
    return [Image.fromarray(one).resize((320, 100 + 30 * n)) for n, one in enumerate(noise)]


def test_features_are_what_plain_timm_makes_of_the_squashed_image(backbone, plain_timm, images):
    config = plain_timm.pretrained_cfg
    transform = timm.data.create_transform(
        224, mean=config["mean"], std=config["std"], interpolation="bicubic", crop_pct=1.0
    )
    with torch.no_grad():
        inputs = torch.stack([transform(image.resize((224, 224))) for image in images])
        expected = plain_timm.forward_features(inputs).numpy()

    features = backbone.embed(images)
    np.testing.assert_allclose(features.maps, expected, atol=0.01)
    np.testing.assert_allclose(features.pooled, expected.mean(axis=(2, 3)), atol=0.01)
    assert features.attended.shape == (10, 0)


def test_any_mode_and_size_of_image_will_do(backbone):
    odd = [Image.new("L", (1, 1)), Image.new("RGBA", (900, 2)), Image.new("P", (5, 50))]
    assert backbone.embed(odd).maps.shape == (3, 960, 7, 7)


def test_no_images_give_no_rows(backbone):
    assert backbone.embed([]).maps.shape == (0, 960, 7, 7)


def test_the_fingerprint_follows_the_weights_wherever_they_come_from(
    backbone, plain_timm, tmp_path
):
    state = plain_timm.state_dict()
    save_file(state, tmp_path / "same")
    save_file({k: v for k, v in state.items() if "classifier" not in k}, tmp_path / "headless")
    save_file({**state, "bn1.bias": state["bn1.bias"] + 1}, tmp_path / "changed")
    assert Backbone("fast", tmp_path / "same").fingerprint == backbone.fingerprint
    assert Backbone(PRESETS["fast"], tmp_path / "headless").fingerprint == backbone.fingerprint
    assert Backbone("fast", tmp_path / "changed").fingerprint != backbone.fingerprint


def test_a_clip_backbone_keeps_its_attention_pooled_vector(images, tmp_path):
    torch.manual_seed(0)
    untrained = timm.create_model(PRESETS["default"])
    save_file({k: v.half() for k, v in untrained.state_dict().items()}, tmp_path / "weights")
    features = Backbone("default", tmp_path / "weights").embed(images[:1])
    assert [a.shape for a in vars(features).values()] == [(1, 2048, 7, 7), (1, 2048), (1, 1024)]


def test_weights_of_another_network_are_refused(plain_timm, tmp_path):
    save_file(plain_timm.state_dict(), tmp_path / "weights")
    with pytest.raises(BackboneError, match='do not fit "mobilenetv3_small_050"'):
        Backbone("mobilenetv3_small_050", tmp_path / "weights")


@pytest.mark.parametrize("content", [None, b"", b"not weights"])
def test_an_unreadable_weights_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "mine.pt").write_bytes(content)
    with pytest.raises(BackboneError, match=r"mine\.pt cannot be read.*safetensors"):
        Backbone("fast", tmp_path / "mine.pt")


def test_a_failed_download_says_how_to_do_without(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(BackboneError, match=r"huggingface\.co/timm/mobilenetv3.*--weights FILE"):
        Backbone("fast")


@pytest.mark.parametrize("name", ["default", "resnet18", "vgg16.tv_in1k", "convnext_atto"])
def test_presets_and_cnns_pass_the_check(name):
    check_name(name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fsat", 'no backbone called "fsat". Did you mean "fast"'),
        ("resnet18.no_such_tag", "no backbone called"),
        ("", "no backbone called"),
        ("vit_tiny_patch16_224", "not a CNN"),
        ("swin_tiny_patch4_window7_224", "not a CNN"),
    ],
)
def test_other_names_are_refused_with_the_reason(name, message):
    with pytest.raises(BackboneError, match=message):
        check_name(name)


def test_every_tensor_goes_to_the_device_of_the_network(monkeypatch, images):
    """The meta device refuses to mix with the CPU, as a GPU does, but has no values to return."""
    monkeypatch.setattr(module, "best_device", lambda: torch.device("meta"))
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: torch.zeros(self.shape, dtype=self.dtype))
    assert Backbone("fast").embed(images).maps.shape == (10, 960, 7, 7)


@pytest.mark.skipif(best_device().type == "cpu", reason="needs a GPU")
def test_a_gpu_gives_the_features_that_the_cpu_gives(backbone, images):
    on_gpu = Backbone("fast")
    assert on_gpu.fingerprint == backbone.fingerprint
    expected = backbone.embed(images).pooled
    error = np.linalg.norm(on_gpu.embed(images).pooled - expected) / np.linalg.norm(expected)
    assert error < 0.02
