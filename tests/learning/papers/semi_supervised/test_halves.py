import numpy as np
import pytest
from PIL import Image

from learning.features.projection import Projection
from learning.papers.semi_supervised.halves import HalvesBackbone


def two_tone(top, bottom, size=(300, 200)):
    picture = Image.new("RGB", size, (bottom,) * 3)
    picture.paste((top,) * 3, (0, 0, size[0], size[1] // 2))
    return picture


def test_the_features_are_the_darkness_of_the_top_half_and_of_the_bottom_half():
    features = HalvesBackbone().embed([two_tone(255, 51), two_tone(0, 255, size=(50, 900))])
    np.testing.assert_allclose(features.pooled, [[0, 0.8], [1, 0]], atol=0.01)
    np.testing.assert_array_equal(features.maps.mean(axis=(2, 3)), features.pooled)


def test_the_cache_keeps_one_grey_level_apart_from_the_next():
    features = HalvesBackbone().embed([two_tone(level, level) for level in range(256)])
    cached = Projection.fit(features).apply(features).pooled
    assert cached.dtype == np.float16
    assert np.all(np.diff(cached, axis=0) < 0)


@pytest.mark.parametrize("count", [0, 1])
def test_no_image_and_a_single_pixel_have_the_usual_shapes(count):
    features = HalvesBackbone().embed([Image.new("P", (1, 1))] * count)
    assert (features.maps.shape, features.pooled.shape) == ((count, 2, 1, 1), (count, 2))
