"""Colours that a file declares by code points (nclx, cICP) instead of an ICC profile."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from annotator.images.decoding import decode
from tests.support.deep_images import png


def heic(colour, primaries, transfer):
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.new("RGB", (64, 64), colour)).save(
        file,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=6,
        full_range_flag=1,
    )
    return file.getvalue()


def avif(colour, primaries, transfer):
    file = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(file, "AVIF", quality=100)
    srgb = b"nclx\0\1\0\x0d"
    assert srgb in file.getvalue()
    return file.getvalue().replace(srgb, b"nclx" + struct.pack(">HH", primaries, transfer))


def png_8(colour, primaries, transfer):
    return png(np.full((4, 4, 3), colour), "u1", cICP=bytes([primaries, transfer, 0, 1]))


def png_16(colour, primaries, transfer):
    return png(np.full((4, 4, 3), colour) * 257, cICP=bytes([primaries, transfer, 0, 1]))


@pytest.mark.parametrize("write", [heic, avif, png_8, png_16])
@pytest.mark.parametrize(
    ("stored", "primaries", "transfer", "srgb"),
    [
        ((200, 80, 60), 1, 13, (200, 80, 60)),
        ((200, 80, 60), 2, 2, (200, 80, 60)),  # unspecified
        ((200, 80, 60), 12, 13, (216, 70, 49)),  # Display P3
        ((200, 80, 60), 9, 13, (244, 40, 49)),  # BT.2020
        ((55, 55, 55), 1, 8, (128, 128, 128)),  # linear
        ((108, 108, 108), 9, 16, (90, 90, 90)),  # PQ
        ((119, 119, 119), 9, 18, (91, 91, 91)),  # HLG
    ],
)
def test_declared_colours_are_converted_to_srgb(write, stored, primaries, transfer, srgb):
    """`srgb` is what Chromium shows for the AVIF."""
    shown = decode(write(stored, primaries, transfer)).display.getpixel((2, 2))
    assert shown == pytest.approx(srgb, abs=5)


def test_hdr_highlights_are_compressed_and_not_clipped():
    white, brighter = (decode(png_8((n,) * 3, 9, 16)).display.getpixel((0, 0)) for n in (148, 190))
    assert 180 < white[0] < brighter[0] < 255
