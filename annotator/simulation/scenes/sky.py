"""The sky: gradient, clouds, sun and stars."""

import numpy as np
from PIL import Image, ImageDraw

from annotator.simulation.scenes.light import HEIGHT, WIDTH, Floats, Light, mix, ramp

# The sky is soft, so it is computed on a coarse grid, and only as far down as it can show.
_CELL = 4
_ROWS, _COLUMNS = 180, WIDTH // _CELL


def paint_sky(light: Light, rng: np.random.Generator) -> Image.Image:
    """A new canvas with the sky on it."""
    weather = light.weather
    y = np.arange(_ROWS, dtype=np.float32)[:, None] * _CELL
    x = np.arange(_COLUMNS, dtype=np.float32) * _CELL
    sun_y, sun_radius = rng.uniform(100, 190), rng.uniform(44, 58)
    from_sun = np.sqrt((x - light.sun_x) ** 2 + (y - sun_y) ** 2)
    sun = ramp(weather.sunny, 0.2, 0.9)

    gradient = mix(light.zenith, light.horizon, np.minimum(y / 560, 1) ** 1.3)
    sky = _to_image(gradient[:, None]).resize((_COLUMNS, _ROWS))

    billows = _noise(rng)
    # A quantile of the sky above the peaks gives every seed the same cover at the same strength.
    cover_share = ramp(weather.cloudy, 0.08, 1) ** 1.4 * (0.95 - 0.3 * sun)
    threshold = float(np.quantile(billows[:100:3, ::3], 1 - cover_share))
    cover = (billows - threshold - sun * np.exp(-((from_sun / 170) ** 2))) * 2.6
    # A cloud is lit where it thins upwards, which gives it a bright top and a dark belly.
    lit = 0.58 + 0.36 * (billows - np.vstack([billows[:7], billows[:-7]])) - 0.14 * billows
    belly = mix(light.zenith * 0.72, (164, 184, 216), sun)
    top = mix(light.horizon + 14, (255, 253, 248), sun)
    clouds = Image.new("RGB", sky.size, tuple(belly.astype(int)))
    _wash(clouds, np.minimum(top, 255), lit)
    sky.paste(clouds, mask=_to_image(cover * 255))

    # Fog thins overhead, so that a rater can still tell whether there are clouds above it.
    veil = ramp(weather.foggy, 0.1, 0.8) * (0.45 + y / 560)
    _wash(sky, light.haze, np.broadcast_to(veil, billows.shape))
    rays = 1 + 0.07 * sun * np.sin(12 * np.arctan2(y - sun_y, x - light.sun_x))
    _wash(sky, (255, 236, 170), sun * 1.25 * np.exp(-from_sun / (150 * rays)))

    canvas = Image.new("RGB", (WIDTH, HEIGHT))
    smooth = sky.resize((WIDTH // 2, _ROWS * _CELL // 2), Image.Resampling.BILINEAR)
    canvas.paste(smooth.resize((WIDTH, _ROWS * _CELL), Image.Resampling.NEAREST))
    draw = ImageDraw.Draw(canvas, "RGBA")
    for star_x, star_y, radius in rng.uniform((0, 0, 1), (WIDTH, 340, 2.6), (60, 3)).tolist():
        opacity = ramp(light.dusk, 0.7, 1) * (1 - star_y / 340)
        draw.circle((star_x, star_y), radius, (255, 255, 255, int(230 * opacity)))
    disc_opacity = ramp(weather.sunny, 0.28, 0.85)
    draw.circle((light.sun_x, sun_y), sun_radius, (255, 253, 232, int(255 * disc_opacity)))
    return canvas


def _noise(rng: np.random.Generator) -> Floats:
    """Fractal noise of shape (rows, columns), with mean 0 and deviation 1, stretched sideways."""
    total = np.zeros((1, 1), np.float32)
    for octave in range(6):
        size = (6 * 2**octave, 5 * 2**octave)
        coarser = np.asarray(Image.fromarray(total).resize(size))
        total = coarser + rng.standard_normal(coarser.shape, np.float32) * 0.44**octave
    total = np.asarray(Image.fromarray(total).resize((_COLUMNS, _ROWS)))
    return np.asarray((total - total.mean()) / total.std(), np.float32)


def _wash(image: Image.Image, colour: Floats | tuple[int, ...], opacity: Floats) -> None:
    image.paste(tuple(int(channel) for channel in colour), mask=_to_image(opacity * 255))


def _to_image(values: Floats) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))
