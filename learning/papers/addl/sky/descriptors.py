"""The descriptors that ADDL measures in one image, before any vocabulary is applied.

The image is cut into cells of 8×8 pixels. A patch of sky is 2×2 cells and a block of the rest is
4×4, and both start at every cell: a photo is too small to fill 200 bins with blocks side by side.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from learning.papers.addl.sky.detector import find_sky, gradient_magnitude

Floats = NDArray[np.float32]

SIDE = 224
CELL = 8
PATCH = 2  # cells a side
BLOCK = 4
MOSTLY = 0.75
COLOUR_BINS = 200
GRADIENT_BINS = 16
SIFT_WIDTH = 128
MAP_SHAPE = (8, SIDE // (BLOCK * CELL), SIDE // (BLOCK * CELL))

_CELLS = SIDE // CELL
_CELL_OF = np.arange(_CELLS**2).reshape(_CELLS, _CELLS).repeat(CELL, 0).repeat(CELL, 1)
_AROUND = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
# Each pattern with at most two changes around its circle has a bin, and the others share the last.
_UNIFORM = np.array([(p ^ (p >> 1 | (p & 1) << 7)).bit_count() <= 2 for p in range(256)])
_PATTERN_BINS = int(_UNIFORM.sum()) + 1
_PATTERN_BIN = np.where(_UNIFORM, _UNIFORM.cumsum() - 1, _PATTERN_BINS - 1)


@dataclass(frozen=True, eq=False)
class SkyDescriptors:
    """The descriptors of one image.

    Attributes:
        colours: (600,), the sky's histograms of hue, saturation and value. Zeros without a sky.
        local: By name, a row for each patch of sky or each block of the rest. There may be none.
        grid: (8, 7, 7). Of each block side by side: its share of sky, red, green, blue,
            saturation, gradient, contrast and dark channel, each from 0 to about 1.
    """

    colours: Floats
    local: dict[str, Floats]
    grid: Floats


def describe(picture: Image.Image) -> SkyDescriptors:
    """Measure an upright image of any size, which is squashed to a square."""
    rgb = np.asarray(picture.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    grey, sky = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8), find_sky(rgb)
    scaled = rgb / np.float32(255)
    hsv = cv2.cvtColor(scaled, cv2.COLOR_RGB2HSV) / np.array([360, 1, 1], np.float32)
    # On a logarithmic scale, because nearly all of a sky's gradients are faint.
    gradients = np.log1p(gradient_magnitude(grey)) / np.log1p(np.float32(2 * GRADIENT_BINS))
    contrasts, darks = contrast(grey), dark_channel(rgb)

    shares = _means(sky.astype(np.float32), _CELLS)
    patches = _windows(shares, PATCH).mean(axis=-1) >= MOSTLY
    blocks = _windows(shares, BLOCK).mean(axis=-1) <= 1 - MOSTLY
    local = {
        "sift": _sift(grey, patches),
        "lbp": _patch_histograms(binary_patterns(grey), _PATTERN_BINS, patches),
        "gradient": _patch_histograms(_bin(gradients, GRADIENT_BINS), GRADIENT_BINS, patches),
        # Sorted, a block's cells say how clear or hazy it is, whatever lies where in it.
        "contrast": np.sort(_windows(contrasts, BLOCK)[blocks]),
        "dark_channel": np.sort(_windows(darks, BLOCK)[blocks]),
    }
    colours = [histogram(_bin(hsv[..., c][sky], COLOUR_BINS), COLOUR_BINS) for c in range(3)]
    layers = [shares, *cv2.split(scaled), hsv[..., 1], gradients, contrasts, darks]
    grid = np.stack([_means(layer, MAP_SHAPE[1]) for layer in layers])
    return SkyDescriptors(np.concatenate(colours), local, grid)


def contrast(grey: NDArray[np.uint8]) -> Floats:
    """(max − min) / (max + min) of each cell, and 0 for a black one."""
    brightest, darkest = _highest(grey), 255 - _highest(255 - grey)
    return np.asarray((brightest - darkest) / np.maximum(brightest + darkest, 1), np.float32)


def dark_channel(rgb: NDArray[np.uint8]) -> Floats:
    """The lowest value of any colour in each cell, from 0 to 1. Haze raises it."""
    return np.asarray(1 - _highest(255 - np.minimum.reduce(cv2.split(rgb))) / 255, np.float32)


def binary_patterns(grey: NDArray[np.uint8]) -> NDArray[np.intp]:
    """(H, W): which of 59 bins each pixel's local binary pattern (LBP) falls in."""
    neighbours = sliding_window_view(np.pad(grey, 1, mode="edge"), grey.shape)
    patterns = np.zeros_like(grey)
    for bit, place in enumerate(_AROUND):
        patterns |= (neighbours[place] >= grey).astype(np.uint8) << bit
    return np.asarray(_PATTERN_BIN[patterns], np.intp)


def histogram(bins: NDArray[np.intp], count: int) -> Floats:
    """(count,): a histogram that sums to 1, or to 0 if there is nothing to count."""
    return (np.bincount(bins, minlength=count) / max(len(bins), 1)).astype(np.float32)


def _sift(grey: NDArray[np.uint8], patches: NDArray[np.bool_]) -> Floats:
    """SIFT descriptors of the patches, upright and on a grid: a sky has hardly any corners."""
    if not patches.any():
        return np.zeros((0, SIFT_WIDTH), np.float32)
    size = PATCH * CELL / 6  # OpenCV describes a square of six times a point's size
    centres = (np.argwhere(patches) + PATCH / 2) * CELL
    points = [cv2.KeyPoint(x, y, size, angle=0) for y, x in centres.tolist()]
    return np.asarray(cv2.SIFT.create(nOctaveLayers=1).compute(grey, points)[1], np.float32)


def _patch_histograms(bins: NDArray[np.intp], count: int, patches: NDArray[np.bool_]) -> Floats:
    """(patches, count) from each pixel's bin. After the root, distances suit histograms."""
    cells = np.bincount((_CELL_OF * count + bins).ravel(), minlength=_CELLS**2 * count)
    squares = sliding_window_view(cells.reshape(_CELLS, _CELLS, count), (PATCH, PATCH), (0, 1))
    return np.asarray(np.sqrt(np.einsum("nbyx->nb", squares[patches])), np.float32)


def _bin(values: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    return np.minimum((values * count).astype(np.intp), count - 1)


def _highest(levels: NDArray[np.uint8]) -> Floats:
    rows = levels.reshape(-1, CELL, levels.shape[1]).max(axis=1)
    return np.asarray(rows.reshape(len(rows), -1, CELL).max(axis=2), np.float32)


def _means(layer: MatLike, side: int) -> Floats:
    return np.asarray(cv2.resize(layer, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def _windows(cells: Floats, side: int) -> Floats:
    """(Y, X, side²): the values of each square of cells."""
    squares = sliding_window_view(cells, (side, side))
    return squares.reshape(*squares.shape[:2], -1)
