"""Trees and cabins. Shapes are in units of the prop's height, with y up from its foot."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike
from PIL.ImageDraw import ImageDraw

from annotator.simulation.scenes.light import SNOW, SNOW_SHADOW, Floats, Ink, Light, mix, ramp

Point = tuple[float, float]
_BARK = (84, 60, 48)


@dataclass(frozen=True)
class Props:
    """Draws props in the scene's light."""

    draw: ImageDraw
    light: Light

    def conifer(self, foot: Point, size: float, colour: Floats, distance: float) -> None:
        needles, shade = (self.light.ink(colour * tone, distance) for tone in (1.1, 0.8))
        snow = self._snow_on(colour * 1.1, distance)
        away = 1 if foot[0] > self.light.sun_x else -1
        self._shape(foot, size, [(-0.03, 0), (0, 0.9), (0.03, 0)], shade)
        for base, half in ((0.1, 0.26), (0.28, 0.21), (0.46, 0.16), (0.63, 0.11)):
            tip = (0, base + 0.4)
            self._shape(foot, size, [(-half, base), tip, (half, base), (0, base - 0.02)], needles)
            self._shape(foot, size, [(0, base - 0.02), tip, (away * half, base)], shade)
            if self.light.weather.snowy > 0.35:
                drift = [(-away * half * 0.9, base + 0.05), tip, (away * half * 0.7, base + 0.13)]
                self._shape(foot, size, drift, snow)

    def broadleaf(self, foot: Point, size: float, colour: Floats, distance: float) -> None:
        self._shape(foot, size, [(-0.04, 0), (0, 0.9), (0.04, 0)], self.light.ink(_BARK, distance))
        towards = -1 if foot[0] > self.light.sun_x else 1
        shade = self._snow_on(colour * 0.78, distance, shadow=1)
        leaves = self._snow_on(colour * 0.94, distance, shadow=0.55)
        top = self._snow_on(colour * 1.08, distance)
        for x, y, radius, ink in (
            (-0.17, 0.5, 0.21, shade),
            (0.02, 0.47, 0.19, shade),
            (0.19, 0.52, 0.19, leaves),
            (-0.04, 0.7, 0.24, leaves),
            (0.04, 0.78, 0.19, top),
            (0.2, 0.62, 0.14, top),
        ):
            self.draw.circle((foot[0] + towards * x * size, foot[1] - y * size), radius * size, ink)

    def cabin(self, foot: Point, size: float, colour: Floats, distance: float) -> None:
        gable, wall = (self.light.ink(colour * tone, distance) for tone in (1.05, 0.78))
        roof = self._snow_on((70, 62, 70), distance)
        lamp = self.light.ink((255, 226, 140), distance)
        for outline, ink in (
            ([(0.3, 0.6), (0.3, 1.08), (0.44, 1.08), (0.44, 0.6)], wall),
            ([(-0.1, 0), (-0.1, 0.55), (0.8, 0.55), (0.8, 0)], wall),
            ([(-0.8, 0), (-0.8, 0.52), (-0.45, 0.92), (-0.1, 0.52), (-0.1, 0)], gable),
            ([(-0.5, 0.95), (0.5, 0.95), (0.9, 0.48), (-0.1, 0.48)], roof),
            ([(-0.55, 0), (-0.55, 0.38), (-0.35, 0.38), (-0.35, 0)], roof),
            ([(0.18, 0.17), (0.18, 0.38), (0.52, 0.38), (0.52, 0.17)], lamp),
        ):
            self._shape(foot, size, outline, ink)

    def _snow_on(self, colour: ArrayLike, distance: float, shadow: float = 0) -> Ink:
        cover = ramp(self.light.weather.snowy, 0.35, 0.8)
        return self.light.ink(mix(colour, mix(SNOW, SNOW_SHADOW, shadow), cover), distance)

    def _shape(self, foot: Point, size: float, outline: Sequence[Point], ink: Ink) -> None:
        self.draw.polygon([(foot[0] + x * size, foot[1] - y * size) for x, y in outline], ink)
