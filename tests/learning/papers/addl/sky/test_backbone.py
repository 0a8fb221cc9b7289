import numpy as np
import pytest
from PIL import Image

from learning.papers.addl.sky.backbone import SkyBackbone


@pytest.fixture
def picture(make_scene):
    return lambda **scene: Image.fromarray(make_scene(**scene))


def test_there_are_six_histograms_of_the_sky_and_two_of_the_rest(picture):
    pictures = [picture().resize((640, 300)), picture(horizon=0), picture(horizon=224)]
    features = SkyBackbone.fit(iter(pictures)).embed(pictures)
    sums = features.pooled.reshape(3, 8, 200).sum(axis=2)
    np.testing.assert_allclose(sums, [[1] * 8, [0] * 6 + [1] * 2, [1] * 6 + [0] * 2], atol=1e-5)
    assert features.maps.shape == (3, 8, 7, 7)


def test_haze_shows_in_the_words_of_the_rest(picture):
    backbone = SkyBackbone.fit([picture(), picture(haze=0.5)])
    clear, also_clear, hazy = backbone.embed([picture(), picture(), picture(haze=0.5)]).pooled
    assert np.minimum(clear, also_clear)[1200:].sum() > 0.5
    assert np.minimum(clear, hazy)[1200:].sum() < 0.05


@pytest.mark.parametrize("colour", ["black", "white"])
def test_one_blank_pixel_is_enough_to_fit_on(picture, colour):
    backbone = SkyBackbone.fit([Image.new("L", (1, 1), colour)])
    assert backbone.embed([picture()]).pooled.sum() == pytest.approx(8)
    assert backbone.embed([]).pooled.shape == (0, 1600)


def test_fitting_on_no_image_is_refused():
    with pytest.raises(ValueError, match="at least one image"):
        SkyBackbone.fit([])


def test_the_fingerprint_and_the_features_go_with_the_words(picture, tmp_path):
    one, other = picture(), picture()
    backbone = SkyBackbone.fit([one])
    backbone.save(tmp_path / "words")
    loaded = SkyBackbone.load(tmp_path / "words")
    assert loaded.fingerprint == backbone.fingerprint != SkyBackbone.fit([other]).fingerprint
    np.testing.assert_array_equal(loaded.embed([other]).pooled, backbone.embed([other]).pooled)
