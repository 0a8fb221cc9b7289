"""Converting to sRGB the colours that a file declares by code points, as in ITU-T H.273.

HEIC and AVIF call them nclx, and PNG calls them cICP. Their decoders leave them to the viewer.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from annotator.images.decoding import png_chunks

Floats = NDArray[np.floating]

_D65 = (0.3127, 0.3290)
_BT709 = (0.640, 0.330), (0.300, 0.600), (0.150, 0.060)
_BT601 = (0.630, 0.340), (0.310, 0.595), (0.155, 0.070)
_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
# The x and y of red, green and blue, by code point. Any other is taken for sRGB's.
_PRIMARIES = {
    4: ((0.670, 0.330), (0.210, 0.710), (0.140, 0.080)),  # NTSC of 1953
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060)),  # PAL
    6: _BT601,
    7: _BT601,
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    11: _P3,
    12: _P3,
}
# Transfer functions. Any other, such as BT.709's, is shown with sRGB's curve, as browsers do.
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
_PQ, _HLG = 16, 18
_REFERENCE_WHITE = 203  # cd/m², by ITU-R BT.2408
_KNEE = 0.5  # of sRGB's light, for reference white, as in Chromium. Highlights share the rest
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_AVIF_NCLX = re.compile(rb"\0\0\0\x13colrnclx(..)(..)", re.DOTALL)
_PIXELS_AT_ONCE = 1_000_000


class Cicp(NamedTuple):
    """The code points of an image's colour primaries and of its transfer function."""

    primaries: int
    transfer: int

    @property
    def is_srgb(self) -> bool:
        return self.primaries not in _PRIMARIES and self.transfer not in (*_GAMMAS, _PQ, _HLG)


def declared(image: Image.Image, content: bytes) -> Cicp | None:
    """A file's code points. An ICC profile outranks those of HEIC and AVIF, but not of PNG."""
    if image.format == "PNG":
        chunk = png_chunks.find(content, b"cICP")
        return Cicp(*chunk[:2]) if chunk and len(chunk) == 4 else None
    if image.info.get("icc_profile"):
        return None
    if nclx := image.info.get("nclx_profile"):
        return Cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
    # Pillow does not report AVIF's. The main image's properties come before a gain map's.
    if image.format == "AVIF" and (box := _AVIF_NCLX.search(content)):
        return Cicp(*map(int.from_bytes, box.groups()))
    return None


def to_srgb(image: Image.Image, cicp: Cicp) -> Image.Image:
    """Convert an 8-bit RGB image to sRGB. Colours outside that are clipped."""
    if cicp.is_srgb:
        return image
    linear = _linear(np.linspace(0, 1, 256), cicp.transfer).astype(np.float32)
    source = _to_xyz(_PRIMARIES.get(cicp.primaries, _BT709))
    matrix = np.linalg.solve(_to_xyz(_BT709), source).T.astype(np.float32)
    pixels = np.array(image).reshape(-1, 3)
    for start in range(0, len(pixels), _PIXELS_AT_ONCE):
        part = pixels[start : start + _PIXELS_AT_ONCE]
        light = linear[part]
        if cicp.transfer == _HLG:  # as a display of 1,000 cd/m² shows the scene
            light *= (light @ _LUMINANCE)[:, None] ** 0.2 * (1000 / _REFERENCE_WHITE)
        light = (light @ matrix).clip(min=0)
        if cicp.transfer in (_PQ, _HLG):
            light = _tone_mapped(light)
        light = light.clip(max=1)
        encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        part[:] = np.rint(255 * encoded)
    return Image.fromarray(pixels.reshape(image.height, image.width, 3))


def _linear(signal: Floats, transfer: int) -> Floats:
    """Decode a signal to linear light, where 1 is white. For HLG, 1 is the scene's peak."""
    if transfer in _GAMMAS:
        return signal ** _GAMMAS[transfer]
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio: Floats = (root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)
        return ratio ** (1 / 0.1593017578125) * (10_000 / _REFERENCE_WHITE)
    if transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _tone_mapped(light: Floats) -> Floats:
    """Compress HDR highlights in (N, 3) pixels, by the brightest channel so that hues stay."""
    light = light * _KNEE
    brightest = light.max(axis=1, keepdims=True).clip(min=_KNEE)
    above = (brightest - _KNEE) / (1 - _KNEE)
    dimmed: Floats = light * (_KNEE + (1 - _KNEE) * above / (1 + above)) / brightest
    return dimmed


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Floats:
    """The matrix from linear RGB to XYZ, scaled so that any space's white is sRGB's white."""
    *rgb, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, _D65))
    columns = np.column_stack(rgb)
    return np.asarray(columns * np.linalg.solve(columns, white))
