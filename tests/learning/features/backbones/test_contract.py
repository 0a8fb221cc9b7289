"""What every backbone promises, and the encoder that is built on it."""

import numpy as np
import pytest
from PIL import Image

from learning.features.backbones.contract import LearnedBackbone
from learning.features.backbones.registry import BACKBONES
from learning.features.backbones.spec import BackboneSpec
from learning.features.backbones.tuned import TunedBackbone, tunable_copy
from learning.features.encoder import BACKBONE_FILE, PROJECTION_FILE, Encoder, LostEncoderError


@pytest.fixture(scope="module", params=[*BACKBONES, "fine-tuned"])
def made(request, fast, pictures, random_vgg):
    if request.param != "fine-tuned":
        spec = BackboneSpec(request.param, random_vgg if request.param == "paper" else None)
        return spec, spec.fit(pictures[:2])
    tuned = tunable_copy(fast)
    tuned.network.bn1.bias.data += 0.1
    return BackboneSpec("fast"), TunedBackbone(tuned, fast)


@pytest.fixture
def backbone(made):
    return made[1]


@pytest.fixture
def saved(made, pictures, tmp_path):
    choice, backbone = made
    encoder = Encoder.fit(choice, backbone, backbone.embed(pictures[:1]))
    encoder.save(tmp_path)
    return encoder


def shapes(features):
    return [array.shape[1:] for array in vars(features).values()]


def test_any_mode_and_size_of_picture_gives_a_finite_row_and_none_give_none(backbone):
    odd = [Image.new("L", (1, 1)), Image.new("RGBA", (900, 2)), Image.new("P", (5, 50))]
    features, empty = backbone.embed(odd), backbone.embed([])
    assert (len(features), len(empty)) == (3, 0)
    assert shapes(features) == shapes(empty)
    assert all(np.isfinite(array).all() for array in vars(features).values())


def test_a_row_depends_on_its_own_picture_and_on_no_other(backbone, pictures):
    together, alone = backbone.embed(pictures[:2]), backbone.embed(pictures[1:2])
    for name, array in vars(alone).items():
        np.testing.assert_allclose(getattr(together, name)[1:], array, atol=1e-3)
    assert not np.allclose(*together.pooled, atol=1e-3)


def test_a_saved_encoder_gives_the_same_features_again(made, saved, pictures, tmp_path):
    loaded = Encoder.load(made[0], tmp_path, saved.fingerprint).embed(pictures[:1])
    for name, array in vars(saved.embed(pictures[:1])).items():
        assert array.dtype == np.float16
        np.testing.assert_array_equal(getattr(loaded, name), array)


def test_an_encoder_that_has_lost_a_file_is_refused_and_not_replaced(made, saved, tmp_path):
    (
        tmp_path / (BACKBONE_FILE if isinstance(made[1], LearnedBackbone) else PROJECTION_FILE)
    ).unlink()
    with pytest.raises(LostEncoderError, match="gone"):
        Encoder.load(made[0], tmp_path, saved.fingerprint)
