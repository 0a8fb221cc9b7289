"""A whole scene: sky, land, then whatever falls in front of them."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from annotator.simulation.scenes.land import paint_land
from annotator.simulation.scenes.light import HEIGHT, WIDTH, light_for, ramp
from annotator.simulation.scenes.sky import paint_sky
from annotator.simulation.scenes.weather import Weather


def render(weather: Weather, seed: int, size: tuple[int, int] = (768, 512)) -> Image.Image:
    """The landscape that `seed` picks, in `weather`. A size that is not 3:2 crops it."""
    # Separate streams keep the landscape the same however much rain or snow is drawn.
    light_rng, sky_rng, land_rng, rain_rng, snow_rng = np.random.default_rng(seed).spawn(5)
    light = light_for(weather, light_rng)
    canvas = paint_sky(light, sky_rng)
    paint_land(canvas, light, land_rng)
    draw = ImageDraw.Draw(canvas, "RGBA")
    _paint_rain(draw, weather, rain_rng)
    _paint_flakes(draw, weather, snow_rng)
    # Reducing by a whole factor first is several times faster than resampling alone.
    factor = max(1, min(WIDTH // size[0], HEIGHT // size[1]))
    return ImageOps.fit(canvas.reduce(factor), size)


def _paint_rain(draw: ImageDraw.ImageDraw, weather: Weather, rng: np.random.Generator) -> None:
    slant = rng.uniform(-0.35, 0.35)
    count = int(700 * ramp(weather.rainy, 0.22, 1) ** 1.2)
    for x, y, nearness in rng.uniform((0, -60, 0), (WIDTH, HEIGHT, 1), (count, 3)).tolist():
        length = (30 + 70 * nearness) * (0.3 + 0.7 * weather.rainy)
        ink = (222, 232, 244, int(60 + 100 * nearness))
        draw.line((x, y, x + slant * length, y + length), ink, 3 if nearness > 0.6 else 2)


def _paint_flakes(draw: ImageDraw.ImageDraw, weather: Weather, rng: np.random.Generator) -> None:
    # Under a strong sun the snow lies but does not fall.
    count = int(700 * ramp(weather.snowy, 0.3, 1) ** 1.3 * (1 - ramp(weather.sunny, 0.2, 0.7)))
    for x, y, nearness in rng.uniform(0, (WIDTH, HEIGHT, 1), (count, 3)).tolist():
        draw.circle((x, y), 2 + 6 * nearness**3, (255, 255, 255, int(150 + 90 * nearness)))
