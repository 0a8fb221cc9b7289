"""The land, painted from far to near: mountains, hills, a lake and what stands on them."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from annotator.simulation.scenes.light import (
    HEIGHT,
    SNOW,
    SNOW_SHADOW,
    WIDTH,
    Floats,
    Light,
    mix,
    ramp,
    to_ink,
)
from annotator.simulation.scenes.props import Props

# Rock, far grass, near grass, conifers, broad leaves.
_PALETTES = [
    [(92, 108, 146), (140, 184, 96), (78, 142, 70), (28, 88, 66), (84, 150, 62)],
    [(122, 104, 128), (208, 172, 88), (160, 126, 58), (50, 84, 60), (214, 104, 44)],
    [(74, 112, 130), (104, 168, 126), (48, 116, 92), (18, 72, 72), (150, 180, 76)],
    [(156, 112, 96), (206, 194, 106), (132, 152, 68), (54, 92, 54), (226, 170, 52)],
    [(106, 104, 150), (168, 196, 108), (104, 156, 88), (38, 94, 78), (232, 160, 176)],
]
_XS = np.linspace(0, WIDTH, 97)


class _HillRow(NamedTuple):
    """A row of hills. Lengths are in pixels, and `drop` is measured down from the horizon."""

    distance: float
    drop: float
    relief: float
    trees: int
    tree_height: float


_FAR_SHORE = _HillRow(0.55, -36, 20, 90, 30)
_VALLEY = _HillRow(0.34, 55, 36, 30, 62)
_MEADOW = _HillRow(0.17, 190, 42, 9, 130)
_FOREGROUND = _HillRow(0.04, 290, 36, 4, 300)


def paint_land(canvas: Image.Image, light: Light, rng: np.random.Generator) -> None:
    """Paint the land over the sky. The weather never changes what is drawn from `rng`."""
    palette = np.array(_PALETTES[rng.integers(len(_PALETTES))]) + rng.uniform(-12, 12, (5, 3))
    rock, far_grass, near_grass, needles, leaves = palette
    horizon = rng.uniform(540, 680)
    has_lake, is_alpine = rng.random(2) < (0.5, 0.7)
    conifer_share = rng.choice([0.15, 0.6, 1])
    props = Props(ImageDraw.Draw(canvas), light)

    for distance, height in ((1.0, rng.uniform(240, 340)), (0.78, rng.uniform(130, 220))):
        if is_alpine:
            for x in rng.permutation(np.linspace(0, WIDTH, 5) + rng.uniform(-150, 150, 5)):
                _mountain(props, rock, (x, horizon), height * rng.uniform(0.6, 1.1), distance, rng)
        else:
            ridge = _ridge(horizon - height * 0.7, height * 0.22, rng, octaves=5)
            _hill(props, mix(rock, needles, 0.3), ridge, horizon + 40, distance, rng)
        _mist(canvas, light, horizon - height * 0.7, horizon + 40, 0.45)

    for row in _FAR_SHORE, _VALLEY, _MEADOW, _FOREGROUND:
        if has_lake and row is _VALLEY:
            _lake(canvas, light, int(horizon) + 14, rng)
            continue
        level = horizon + row.drop
        ridge = _ridge(level, row.relief, rng)
        grass = mix(near_grass, far_grass, min(row.distance * 2.6, 1))
        _hill(props, grass, ridge, level + 260, row.distance, rng)
        # The nearest trees stand at the sides, where they frame the view and hide none of it.
        groves = np.array([90, WIDTH - 90]) if row is _FOREGROUND else rng.uniform(0, WIDTH, 5)
        xs = rng.choice(groves, row.trees) + rng.normal(0, 110, row.trees)
        ys = np.interp(xs, _XS, ridge) + row.tree_height * rng.uniform(0.08, 0.25, row.trees)
        for y, x in sorted(zip(ys.tolist(), xs.tolist(), strict=True)):
            size, tone = row.tree_height * rng.uniform(0.65, 1.25), rng.uniform(0.85, 1.12)
            if rng.random() < conifer_share:
                props.conifer((x, y), size, needles * tone, row.distance)
            else:
                props.broadleaf((x, y), size * 0.85, leaves * tone, row.distance)
        if row is _MEADOW and rng.random() < 0.65:
            x = rng.uniform(0.25, 0.75) * WIDTH
            walls = mix((176, 62, 48), (190, 140, 92), rng.random())
            props.cabin((x, float(np.interp(x, _XS, ridge)) + 34), 90, walls, row.distance)
        if row is not _FOREGROUND:
            _mist(canvas, light, level - 50, level + 190, 0.08)


def _ridge(level: float, relief: float, rng: np.random.Generator, octaves: int = 2) -> Floats:
    """A skyline's y at each of `_XS`."""
    scales = 2.1 ** np.arange(octaves)[:, None]
    phases = scales * _XS / rng.uniform(190, 340) + rng.uniform(0, 2 * np.pi, (octaves, 1))
    return np.asarray(level + relief * (np.sin(phases) / scales).sum(axis=0), np.float32)


def _hill(
    props: Props,
    colour: Floats,
    ridge: Floats,
    bottom: float,
    distance: float,
    rng: np.random.Generator,
) -> None:
    """A hill in three fields, which whiten at different strengths so that thin snow is patchy."""
    edge = ridge
    for field, onset in enumerate(rng.permutation([0.3, 0.48, 0.58])):
        cover = ramp(props.light.weather.snowy, onset, onset + 0.14)
        ground = mix(colour * (1.05 - 0.08 * field), mix(SNOW, SNOW_SHADOW, field / 6), cover)
        outline = [*np.column_stack([_XS, edge])[::2].ravel().tolist(), WIDTH, bottom, 0, bottom]
        props.draw.polygon(outline, props.light.ink(ground, distance))
        edge = np.maximum(edge, edge + _ridge(34, 30, rng))


def _mountain(
    props: Props,
    rock: Floats,
    foot: tuple[float, float],
    height: float,
    distance: float,
    rng: np.random.Generator,
) -> None:
    """A peak of two faces that meet at a crooked spine, with snow down to the snow line."""
    light, steps = props.light, 12
    descent = np.linspace(0, height + 40, steps)
    spread = rng.uniform(1.1, 1.7) * np.array([[-1], [0], [1]])
    wander = rng.normal(0, height / 17, (3, steps)).cumsum(axis=1)
    xs = foot[0] + spread * descent + wander - wander[:, :1]
    left, spine, right = np.dstack([xs, np.tile(foot[1] - height + descent, (3, 1))])
    snow_steps = round(7 * ramp(light.weather.snowy, 0.15, 0.95))
    for side, faces_sun in ((left, light.sun_x < foot[0]), (right, light.sun_x >= foot[0])):
        shade = 0 if faces_sun else 0.2 + 0.25 * light.weather.sunny
        face = np.vstack([side, spine[::-1]])
        stone = mix(rock * 1.12, (24, 34, 76), shade)
        props.draw.polygon(face.ravel().tolist(), light.ink(stone, distance))
        hem = np.linspace(side[snow_steps], spine[snow_steps], 7)
        hem[1:-1:2] = mix(hem[1:-1:2], spine[0], rng.uniform(0.1, 0.35, (3, 1)))
        if snow_steps:
            cap = np.vstack([side[:snow_steps], hem, spine[:snow_steps][::-1]])
            snow = mix(SNOW, SNOW_SHADOW, shade * 1.6)
            props.draw.polygon(cap.ravel().tolist(), light.ink(snow, distance * 0.7))


def _lake(canvas: Image.Image, light: Light, shore: int, rng: np.random.Generator) -> None:
    """Water that mirrors all that has been painted so far."""
    depth = min(300, HEIGHT - shore)
    mirror = ImageOps.flip(canvas.crop((0, shore - depth, WIDTH, shore)))
    canvas.paste(mirror, (0, shore))
    draw = ImageDraw.Draw(canvas, "RGBA")
    water = mix(light.zenith, (150, 196, 226), ramp(light.weather.snowy, 0.4, 0.9))
    draw.rectangle((0, shore, WIDTH, shore + depth), (*light.ink(water, 0.3), 130))
    for x, y, length in rng.uniform((-60, 0, 30), (WIDTH, depth, 170), (46, 3)).tolist():
        draw.line((x, shore + y, x + length, shore + y), (*to_ink(light.horizon), 90), 2)


def _mist(canvas: Image.Image, light: Light, top: float, bottom: float, clear_day: float) -> None:
    """Haze that pools at the foot of a layer, which sets it apart from the next."""
    opacity = clear_day + (0.9 - clear_day) * ramp(light.weather.foggy, 0.15, 0.9)
    column = np.linspace(0, 255 * opacity, int(bottom - top)).astype(np.uint8)
    mask = Image.fromarray(np.repeat(column[:, None], WIDTH, axis=1))
    canvas.paste(to_ink(light.haze), (0, int(top)), mask)
