import numpy as np
import pytest


@pytest.fixture
def make_scene(rng):
    """224×224 pixels: a smooth sky down to the horizon, then rough ground, which haze whitens."""

    def make(sky=(110, 160, 230), horizon=96, haze=0.0):
        rough = rng.integers(0, 200, (56, 56, 3)).repeat(4, axis=0).repeat(4, axis=1)
        pixels = (1 - haze) * rough + haze * 220
        pixels[:horizon] = sky + rng.normal(0, 1, (horizon, 224, 3))
        return pixels.clip(0, 255).astype(np.uint8)

    return make
