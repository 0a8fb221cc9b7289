"""The canvas's size, and how the weather colours everything on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from annotator.simulation.scenes.weather import Weather

Floats = NDArray[np.float32]
Ink = tuple[int, ...]

# Pillow draws jagged edges, so scenes are drawn at twice their usual size and shrunk.
WIDTH, HEIGHT = 1536, 1024
SNOW, SNOW_SHADOW = (243, 247, 255), (150, 176, 222)

# Pairs of colours: overhead, then at the horizon.
_DAYS = [
    [(44, 124, 214), (190, 228, 246)],
    [(38, 146, 204), (222, 242, 228)],
    [(66, 138, 216), (255, 230, 184)],
]
_DUSKS = [
    [(34, 42, 96), (232, 150, 128)],
    [(50, 42, 98), (206, 142, 172)],
    [(22, 52, 92), (176, 172, 160)],
]
_OVERCAST = [(146, 160, 180), (212, 218, 222)]
_STORM = [(72, 86, 106), (138, 152, 164)]


def mix(start: ArrayLike, end: ArrayLike, share: ArrayLike) -> Floats:
    """Blend from `start` to `end`, broadcasting all three."""
    a, b, t = (np.asarray(value, np.float32) for value in (start, end, share))
    return a + (b - a) * t


def ramp(value: float, low: float, high: float) -> float:
    """Rise smoothly from 0 at `low` to 1 at `high`."""
    t = min(max((value - low) / (high - low), 0), 1)
    return t * t * (3 - 2 * t)


def to_ink(colour: Floats) -> Ink:
    """A colour as Pillow takes it."""
    return tuple(int(channel) for channel in colour.tolist())


@dataclass(frozen=True)
class Light:
    """The light of one scene. `dusk` is 1 when neither sun, cloud nor fog shows."""

    weather: Weather
    zenith: Floats
    horizon: Floats
    haze: Floats
    tint: Floats
    dusk: float
    sun_x: float

    def ink(self, colour: ArrayLike, distance: float) -> Ink:
        """How a surface looks from `distance`: 0 is at our feet, 1 at the farthest ridge."""
        surface = np.asarray(colour, np.float32)
        dulled = mix(surface, surface.sum() / 3, 0.35 * (1 - self.weather.sunny))
        optical_depth = 0.7 * distance**2 + 2.6 * self.weather.foggy**2 * distance**0.6
        seen = mix(self.haze, dulled * self.tint, np.exp(-optical_depth))
        return to_ink(np.minimum(seen, 255))


def light_for(weather: Weather, rng: np.random.Generator) -> Light:
    """Pick a palette and the sun's bearing, and apply the weather to them."""
    sun, cloud = ramp(weather.sunny, 0.1, 0.8), ramp(weather.cloudy, 0.15, 0.75)
    fog, rain = ramp(weather.foggy, 0.15, 0.75), ramp(weather.rainy, 0.15, 0.95)
    clear = mix(_DUSKS[rng.integers(len(_DUSKS))], _DAYS[rng.integers(len(_DAYS))], sun)
    sky = mix(mix(clear, _OVERCAST, max(cloud * (1 - sun), fog * 0.8)), _STORM, rain * 0.8)
    dusk = (1 - sun) * (1 - cloud) * (1 - fog)
    fog_colour = mix(mix((236, 228, 218), (212, 226, 234), rng.random()), (160, 171, 180), rain)
    daylight = mix((0.91, 0.93, 0.95), (1.04, 1.02, 0.99), sun)
    return Light(
        weather=weather,
        zenith=sky[0],
        horizon=sky[1],
        haze=mix(mix(sky[1], sky[0], 0.3), fog_colour, fog),
        tint=mix(mix(daylight, (0.62, 0.58, 0.72), dusk), (0.62, 0.7, 0.76), rain),
        dusk=dusk,
        sun_x=rng.uniform(0.12, 0.88) * WIDTH,
    )
