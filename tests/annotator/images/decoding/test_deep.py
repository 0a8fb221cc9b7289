"""Files with more than 8 bits a sample, or with a fourth band."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from annotator.exports.formats.huggingface.metadata_stripping import strip_metadata
from annotator.images.decoding import BadFileError, decode
from tests.support.deep_images import (
    COLOUR,
    EXTRA_SAMPLES,
    GREY,
    MAX_VALUE,
    NO_DATA,
    ORIENTATION,
    POLARITY,
    png,
    tiff,
)

NOISE = np.random.default_rng(0).integers(0, 16, GREY.shape)
GREY_12, COLOUR_12 = GREY * 16 + NOISE, COLOUR * 16 + NOISE[..., None]
INFRARED = np.dstack([COLOUR, 255 - GREY])


def shown(content):
    return np.asarray(decode(content).display).astype(int)


def error(content, expected):
    return np.abs(shown(content) - np.atleast_3d(expected)).mean()


def patched(values, patch, rows=16, columns=96):
    values = np.array(values, float)
    values[:rows, :columns] = patch
    return values


PART_OF_THE_RANGE = {
    "8 in 16": (png(GREY), GREY),
    "10 in 16": (tiff(GREY * 4, "<u2"), GREY),
    "12 in 16": (png(GREY_12), GREY),
    "14 in 16": (tiff(GREY * 64 + NOISE, ">u2"), GREY),
    "colour": (png(COLOUR_12), COLOUR),
    "colour TIFF": (tiff(COLOUR_12, ">u2", deflate=True), COLOUR),
    "a plane for each colour": (tiff(COLOUR_12, "<u2", planar=True), COLOUR),
    "compressed planes": (tiff(COLOUR_12, ">u2", planar=True, deflate=True), COLOUR),
    "opaque alpha": (png(np.dstack([COLOUR_12, 0 * GREY + 65535])), COLOUR),
    "alpha of 12 bits": (png(np.dstack([GREY_12, 0 * GREY + 4095])), GREY),
    "a hot pixel": (png(patched(GREY_12, 65535, 1, 1)), GREY),
    "a border without data": (png(patched(GREY_12, 65535)), patched(GREY, 255)),
    "declared no-data": (tiff(patched(GREY_12, 9999), "<u2", {NO_DATA: "9999"}), patched(GREY, 0)),
    "white is zero": (tiff(4095 - GREY_12, "<u2", {POLARITY: 0}), GREY),
    "white is zero in 16": (tiff(65535 - GREY * 257, "<u2", {POLARITY: 0}), GREY),
    "12 declared": (tiff(GREY_12, "<u2", bits=12), GREY),
    "sBIT, not scaled up": (png(GREY_12, sBIT=b"\x0c"), GREY),
    "sBIT, scaled up": (png(GREY_12 * 16, sBIT=b"\x0c"), GREY),
}
NIGHT = GREY // 8
NIGHTS = {
    "16 bits": png(GREY * 32 + NOISE),
    "16 bits in colour": tiff(np.dstack([GREY * 32 + NOISE] * 3), "<u2"),
    "8 bits scaled up": png(NIGHT // 2 * 257),
    "with a lamp": png(patched(GREY_12, 65535, 3, 3)),
    "12 declared": tiff(GREY * 2, "<u2", bits=12),
    "12 by the largest value": tiff(GREY * 2, "<u2", {MAX_VALUE: 4095}),
    "16 by sBIT": png(GREY_12, sBIT=b"\x10"),
    "floats": tiff(NIGHT / 255, "<f4"),
}
MEASUREMENTS = {
    "thermal": tiff(29_000 + 2 * GREY, "<u2"),
    "thermal with a border": tiff(patched(29_000 + 9 * GREY, 0), "<u2"),
    "kelvin": tiff(280 + GREY / 20, "<f4"),
    "decibels": tiff(GREY / 10 - 30, ">f4", deflate=True),
    "tiny": tiff(GREY * 1e-9, "<f4"),
    "negative integers": tiff(4 * GREY - 1000, "<i2"),
    "signed bytes": tiff(GREY - 128, "i1"),
    "32 bits": tiff(GREY * 2**24, "<u4"),
    "white is zero": tiff(-GREY, "<f4", {POLARITY: 0}),
    "declared no-data": tiff(patched(GREY + 900, 700), "<f4", {NO_DATA: "700"}),
    "two kinds of no-data": tiff(patched(patched(GREY, -9999), 3.4e38, 8), "<f4"),
    "a spike": tiff(patched(patched(GREY, 1e7, 1, 4), 1e8, 1, 2), "<f4"),
} | {
    f"no-data of {value}": tiff(patched(GREY / 255, value), "<f4")
    for value in (np.nan, np.inf, 3.4e38, -3.4e38, -9999, 65535)
}


@pytest.mark.parametrize("name", PART_OF_THE_RANGE)
def test_data_that_fills_a_part_of_16_bits_looks_like_its_scene(name):
    assert error(*PART_OF_THE_RANGE[name]) < 1.5


@pytest.mark.parametrize("name", NIGHTS)
def test_a_night_scene_stays_dark(name):
    assert 3 < shown(NIGHTS[name]).mean() < 20


def test_fog_stays_faint():
    assert np.ptp(shown(png(45_000 + 10 * COLOUR))) < 12


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_are_spread_from_black_to_white(name):
    below_the_border = shown(MEASUREMENTS[name])[16:, :, 0]
    assert np.corrcoef(below_the_border.ravel(), GREY[16:].ravel())[0, 1] > 0.99
    assert np.ptp(below_the_border) > 120


@pytest.mark.parametrize("value", [np.nan, 0, 280])
def test_a_file_of_one_value_is_not_called_damaged(value):
    assert np.ptp(shown(tiff(np.full((4, 4), value), "<f4"))) == 0


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(("dtype", "factor"), [("u1", 1), ("<u2", 16)])
def test_a_fourth_band_that_is_not_declared_as_alpha_is_dropped(dtype, factor, planar, deflate):
    content = tiff(INFRARED * factor, dtype, planar=planar, deflate=deflate)
    assert error(content, COLOUR) < 1.5
    assert not decode(content).is_translucent


@pytest.mark.parametrize(("dtype", "factor"), [("u1", 1), ("<u2", 257)])
def test_a_declared_alpha_is_applied_and_noticed(dtype, factor):
    content = tiff(INFRARED * factor, dtype, {EXTRA_SAMPLES: 2})
    assert error(content, 255 - (255 - COLOUR) * INFRARED[..., 3:] / 255) < 1.5
    assert decode(content).is_translucent
    cut_out = np.dstack([COLOUR, 255 * (GREY > 100)])
    assert not decode(tiff(cut_out * factor, dtype, {EXTRA_SAMPLES: 2})).is_translucent


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_deep_picture_is_turned_once(orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    for values, content in [
        (GREY, tiff(GREY_12, "<u2", exif_tags := dict(exif))),
        (COLOUR, tiff(COLOUR_12, "<u2", exif_tags)),
        (COLOUR, tiff(COLOUR_12, "<u2", exif_tags, planar=True)),
        (COLOUR, tiff(INFRARED, "u1", exif_tags, planar=True)),
        (COLOUR, png(COLOUR_12, eXIf=exif.tobytes()[6:])),
    ]:
        stored = Image.fromarray(values.astype("u1"))
        stored.getexif()[ORIENTATION] = orientation
        upright = ImageOps.exif_transpose(stored)
        decoded = decode(content)
        assert (decoded.width, decoded.height) == upright.size
        assert error(content, np.asarray(upright)) < 1.5
        assert error(strip_metadata(content)[0], np.asarray(upright)) < 1.5


def test_a_deep_file_cut_short_is_damaged():
    with pytest.raises(BadFileError, match="is damaged"):
        decode(png(COLOUR_12)[:-2000])


@pytest.mark.parametrize(
    ("values", "write"),
    [
        (GREY_12, png),
        (COLOUR_12, png),
        (GREY_12 * 16 + NOISE.T.reshape(GREY.shape), png),
        (patched(GREY_12, 65535), png),
        (patched(GREY_12, 5000, 1, 1), png),
        (COLOUR_12, lambda values: tiff(values, "<u2", planar=True)),
        (29_000 + GREY_12 // 8, lambda values: tiff(values, "<u2")),
        (GREY_12 - 3000, lambda values: tiff(values, "<i2")),
    ],
)
def test_the_export_loads_as_raters_saw_it_and_keeps_every_level(values, write):
    content = write(values)
    exported, suffix = strip_metadata(content)
    assert suffix == ".png"
    assert np.array_equal(Image.open(io.BytesIO(exported)).convert("RGB"), shown(content))
    samples = cv2.imdecode(np.frombuffer(exported, "u1"), cv2.IMREAD_UNCHANGED)[..., ::-1]
    original = np.broadcast_to(np.atleast_3d(values), samples.shape)
    ranks = [np.unique(it, return_inverse=True)[1] for it in (samples, original)]
    assert np.array_equal(*ranks)


def test_the_export_says_how_to_get_the_measurements_back():
    values = 29_000 + 2 * GREY
    exported, _ = strip_metadata(tiff(values, "<u2"))
    text = Image.open(io.BytesIO(exported)).text
    black, white = float(text["Black"]), float(text["White"])
    samples = cv2.imdecode(np.frombuffer(exported, "u1"), cv2.IMREAD_UNCHANGED)[..., 0]
    assert np.array_equal(np.round(black + samples / 65535 * (white - black)), values)
