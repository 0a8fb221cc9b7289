import io

import numpy as np
from PIL import Image

from annotator.insights.activations import render_overlay, rescale


def opacity(activation):
    return np.asarray(Image.open(io.BytesIO(render_overlay(activation))).getchannel("A"))


def test_the_overlay_is_clear_just_where_the_attribute_shows_strongly():
    maps = np.full((2, 4, 4), -1, np.float32)
    maps[:, :2, 2:] = [[[5]], [[0.5]]]  # the top right, strongly and weakly
    strong, weak = map(opacity, rescale(maps))
    corners = strong[[0, 0, -1, -1], [0, -1, 0, -1]]
    assert (corners > 0).tolist() == [True, False, True, True]
    assert 0 < weak[0, -1] < weak[0, 0]


def test_an_attribute_that_nothing_speaks_for_is_darkened_evenly():
    (activation,) = rescale(np.zeros((1, 7, 7), np.float32))
    assert opacity(activation).min() == opacity(activation).max() > 0
