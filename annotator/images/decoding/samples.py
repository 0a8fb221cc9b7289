"""Reading the exact samples of the PNGs and TIFFs that Pillow would reduce to 8 bits or misread.

Those are deep images (more than 8 bits a sample, signed or floating-point) and TIFFs with bands
beyond their colours and alpha. Pillow reads the header, and OpenCV the pixels where Pillow cannot.
"""

import io
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from annotator.images.decoding import png_chunks, tiff
from annotator.images.decoding.tiff import SIGNED, UNSIGNED, Tag, Tags, tag_value

Array = NDArray[Any]

_GDAL_NO_DATA = 42113
_PNG_DEPTH = 24  # its place in the file


@dataclass(frozen=True)
class Samples:
    """An image's exact values, and what the file says about them.

    A TIFF's are upright, and a PNG's are as stored.
    """

    values: Array  # (H, W, 1) or (H, W, 3)
    alpha: Array | None = None  # (H, W)
    bits: int | None = None  # how many of them the file says are in use
    no_data: float | None = None
    white_is_zero: bool = False
    is_premultiplied: bool = False


def needs_exact_read(image: Image.Image, content: bytes) -> bool:
    """Whether Pillow would reduce or misread this file. Only its header is looked at."""
    if isinstance(image, TiffImageFile) and image.mode == "RGBA":
        return tiff.alpha_band(image.tag_v2) is None or is_deep(image, content)
    return isinstance(image, tiff.BandsFile) or is_deep(image, content)


def is_deep(image: Image.Image, content: bytes) -> bool:
    """Whether a PNG or TIFF has more than 8 bits a sample, or signed or floating-point ones."""
    if not isinstance(image, TiffImageFile):
        return image.format == "PNG" and content[_PNG_DEPTH] == 16
    bits, kind = (
        tag_value(image.tag_v2, Tag.BitsPerSample),
        tag_value(image.tag_v2, Tag.SampleFormat),
    )
    return (bits > 8 or kind != UNSIGNED) and image.mode != "CMYK"


def read(image: Image.Image, content: bytes) -> Samples:
    if isinstance(image, TiffImageFile):
        return _read_tiff(image, content)
    bands = _with_opencv(content)
    is_grey = content[_PNG_DEPTH + 1] in (0, 4)
    alpha = bands[..., 3] if bands.shape[2] == 4 else None
    bits = max((png_chunks.find(content, b"sBIT") or b"")[: 1 if is_grey else 3], default=0)
    # By the standard, the samples are then scaled up to 16 bits. Some cameras leave them as is.
    if png_chunks.find(content, b"cICP") or (bits and int(bands[..., :3].max()) >= 2**bits):
        bits = 16
    return Samples(bands[..., : 1 if is_grey else 3], alpha, min(bits, 16) or None)


def _read_tiff(image: TiffImageFile, content: bytes) -> Samples:
    tags = image.tag_v2
    bits, kind = tag_value(tags, Tag.BitsPerSample), tag_value(tags, Tag.SampleFormat)
    values, alpha = _colours_and_alpha(image, content)
    no_data = None
    with suppress(TypeError, ValueError):
        no_data = float(tags.get(_GDAL_NO_DATA, ""))
    # Many programs write the default of 65,535, which then says nothing.
    largest = int(np.max(tags.get(Tag.MaxSampleValue, 0)))
    declared = bits if bits < 16 and kind == UNSIGNED else None
    if bits == 16 and 255 <= largest < 65_535:
        declared = largest.bit_length()
    return Samples(
        values,
        alpha,
        declared,
        no_data,
        white_is_zero=tags.get(Tag.PhotometricInterpretation) == tiff.WHITE_IS_ZERO,
        is_premultiplied=tag_value(tags, Tag.ExtraSamples, 0) == tiff.PREMULTIPLIED,
    )


def _colours_and_alpha(image: TiffImageFile, content: bytes) -> tuple[Array, Array | None]:
    tags = image.tag_v2
    colours, alpha = tiff.colour_bands(tags), tiff.alpha_band(tags)
    if not isinstance(image, tiff.BandsFile):
        is_rgb = tags.get(Tag.PhotometricInterpretation) == tiff.RGB
        bands = _with_opencv(content) if is_rgb else _tiff_pixels(content, tags)
    elif tiff.is_planar(tags) or tag_value(tags, Tag.SamplesPerPixel) == 1:
        wanted = colours if alpha is None else [*colours, alpha]
        bands = np.dstack([_tiff_pixels(tiff.band_as_grey(content, tags, n), tags) for n in wanted])
        colours, alpha = list(range(len(colours))), None if alpha is None else len(colours)
    else:
        as_rgb, is_8_bits = (
            tiff.bands_as_rgb(content, tags),
            tag_value(tags, Tag.BitsPerSample) == 8,
        )
        bands = _tiff_pixels(as_rgb, tags) if is_8_bits else _with_opencv(as_rgb)
    return bands[..., colours], None if alpha is None else bands[..., alpha]


def _tiff_pixels(content: bytes, tags: Tags) -> Array:
    """(H, W, bands) of a grey or 8-bit TIFF. Pillow has more decompressors, so it comes first."""
    bits, kind = tag_value(tags, Tag.BitsPerSample), tag_value(tags, Tag.SampleFormat)
    # Pillow swaps the bytes of a compressed big-endian file twice.
    is_swapped = tags.prefix == b"MM" and tag_value(tags, Tag.Compression) != tiff.UNCOMPRESSED
    if bits == 64 or (bits > 8 and is_swapped):
        bands = _with_opencv(content)
    else:
        with Image.open(io.BytesIO(content), formats=["TIFF"]) as image:
            bands = np.atleast_3d(np.asarray(image))
    if bits in (8, 32) and kind in (UNSIGNED, SIGNED):  # Pillow ignores the sign of these
        return bands.view(f"{'u' if kind == UNSIGNED else 'i'}{bits // 8}")
    return bands


def _with_opencv(content: bytes) -> Array:
    """Decode with OpenCV to (H, W, bands), with red first."""
    import cv2  # few imports need it

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it warns of each GeoTIFF
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("its pixels cannot be decoded")
    return pixels[..., None] if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
