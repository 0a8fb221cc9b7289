import numpy as np
from PIL import Image

from learning.papers.addl.sky.descriptors import binary_patterns, contrast, dark_channel, describe


def test_contrast_and_the_dark_channel_follow_their_equations(rng):
    rgb = rng.integers(20, 250, (16, 24, 3), dtype=np.uint8)
    rgb[:8, :8] = 0
    for y, x in np.ndindex(2, 3):
        cell = rgb[8 * y : 8 * y + 8, 8 * x : 8 * x + 8].astype(float)
        high, low = cell[..., 0].max(), cell[..., 0].min()
        assert np.isclose(contrast(rgb[..., 0])[y, x], high and (high - low) / (high + low))
        assert np.isclose(dark_channel(rgb)[y, x], cell.min() / 255, atol=1e-6)


def test_binary_patterns_fill_59_bins_whatever_the_brightness(rng):
    grey = rng.integers(0, 100, (150, 150), dtype=np.uint8)
    assert np.unique(binary_patterns(grey)).tolist() == list(range(59))
    np.testing.assert_array_equal(binary_patterns(grey), binary_patterns(2 * grey + 30))


def test_haze_lowers_the_contrast_and_raises_the_dark_channel(make_scene):
    clear, hazy = (describe(Image.fromarray(make_scene(haze=haze))).local for haze in (0, 0.5))
    assert hazy["contrast"].mean() < clear["contrast"].mean() - 0.2
    assert hazy["dark_channel"].mean() > clear["dark_channel"].mean() + 0.2


def test_the_colours_are_those_of_the_sky_alone(make_scene):
    description = describe(Image.fromarray(make_scene(sky=(100, 100, 200))))
    hue, saturation, value = description.colours.reshape(3, 200)
    for histogram, share in [(hue, 240 / 360), (saturation, 0.5), (value, 200 / 255)]:
        assert histogram[round(200 * share) - 5 : round(200 * share) + 5].sum() > 0.99
    np.testing.assert_allclose(description.grid[0].mean(axis=1), [1, 1, 1, 0, 0, 0, 0], atol=0.1)
