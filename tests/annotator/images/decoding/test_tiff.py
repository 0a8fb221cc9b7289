"""TIFFs whose bands are laid out as GDAL and tifffile write them."""

import io

import numpy as np
import pytest

from annotator.exports.formats.huggingface.metadata_stripping import strip_metadata
from annotator.images.decoding import BadFileError, decode, decode_deep, is_image
from tests.support.deep_images import COLOUR, EXTRA_SAMPLES, GREY, ORIENTATION, POLARITY, tiff

WIDTH, HEIGHT, COMPRESSION = 256, 257, 259
AS_GREY, AS_RGB = 1, 2
FACTORS = {"u1": 1, "<u2": 257, ">u2": 16, "<i2": 100, "<f4": 1 / 255, ">f8": 1 / 255}


def bands(count, dtype="u1", declared=AS_GREY, tags=None, **layout):
    """Red, green and blue, and then infrared up to `count` bands."""
    values = np.dstack([COLOUR, *[255 - GREY] * count])[..., :count] * FACTORS[dtype]
    extra = [0] * (count - (3 if declared == AS_RGB else 1))
    described = {POLARITY: declared} | ({EXTRA_SAMPLES: extra} if extra else {})
    return tiff(values, dtype, described | (tags or {}), **layout)


def error(content, expected):
    if (expected := np.atleast_3d(expected)).shape[2] == 1:
        expected = expected.repeat(3, axis=2)
    return np.abs(np.asarray(decode(content).display) - expected).mean()


@pytest.mark.parametrize("dtype", FACTORS)
@pytest.mark.parametrize("declared", [AS_GREY, AS_RGB])
def test_the_first_three_bands_are_the_colours_however_they_are_stored(dtype, declared):
    # Signed integers are stretched until their greatest value is white.
    expected = COLOUR * 255 / COLOUR.max() if dtype == "<i2" else COLOUR
    for count, planar in [(3, False), (4, False), (3, True), (4, True), (13, True)]:
        for deflate in (False, True):
            content = bands(count, dtype, declared, planar=planar, deflate=deflate)
            assert error(content, expected) < 1.5, (count, planar, deflate)
            assert error(strip_metadata(content)[0], expected) < 1.5, "as the export has it"


def test_of_one_or_two_bands_the_first_is_shown_in_grey():
    assert error(bands(1, ">f8"), GREY) < 1.5
    assert error(bands(2, "<u2", planar=True), GREY) < 1.5


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "<u2"])
def test_a_last_band_that_is_declared_as_alpha_is_applied(dtype, planar):
    content = bands(4, dtype, tags={EXTRA_SAMPLES: [0, 0, 2]}, planar=planar)
    assert error(content, 255 - (255 - COLOUR) * (255 - GREY[..., None]) / 255) < 1.5


@pytest.mark.parametrize("opaque", [1, 255])
def test_an_alpha_of_floats_is_opaque_at_its_greatest_value(opaque):
    values = np.dstack([COLOUR / 255, opaque * (GREY > 100)])
    expected = np.where(GREY[..., None] > 100, COLOUR, 255)
    assert error(tiff(values, "<f4", {EXTRA_SAMPLES: 2}), expected) < 1.5


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "<u2"])
def test_such_a_file_is_turned_once(dtype, planar):
    content = bands(4, dtype, tags={ORIENTATION: 6}, planar=planar)
    assert error(content, np.rot90(COLOUR, -1)) < 1.5
    assert (decode(content).height, decode(content).width) == np.rot90(GREY).shape


def test_all_16_bits_of_each_band_are_kept():
    assert (decode_deep(bands(4, "<u2")).pixels == COLOUR * 257).all()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (bands(13, "<u2"), "13 interleaved bands of 16-bit integers"),
        (bands(2, "<f4"), "2 interleaved bands of 32-bit floats"),
        (bands(1, tags={COMPRESSION: 34887}), "1 band of 8-bit integers, LERC compression"),
        (bands(4, tags={COMPRESSION: 50002}, planar=True), "JPEG XL compression"),
        (tiff(COLOUR / 255, "<f2"), "3 interleaved bands of 16-bit floats"),
        (bands(4, tags={273: 0, 279: 0}), "with its empty parts left out"),
        (b"MM\0+\0\x08\0\0" + bytes(99), "big-endian BigTIFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_kind_that_is_not_read_is_named_and_not_called_damaged(content, kind):
    with pytest.raises(BadFileError, match=kind) as refused:
        decode(content)
    assert "damaged" not in str(refused.value)
    assert is_image(io.BytesIO(content))
    assert not is_image(io.BytesIO(content), ["JPEG"])


@pytest.mark.parametrize("planar", [False, True])
def test_a_file_that_lacks_pixels_is_still_damaged(planar):
    whole = bands(4, planar=planar, deflate=True)
    beyond_the_end = bands(4, tags={273: [10**6] * (4 if planar else 1)}, planar=planar)
    for content in (whole[:2000], whole[:8] + bytes(500) + whole[508:], beyond_the_end):
        with pytest.raises(BadFileError, match="is damaged"):
            decode(content)


def test_too_many_pixels_or_bytes_are_refused_from_the_header():
    with pytest.raises(BadFileError, match="more than 200 megapixels"):
        decode(bands(4, tags={WIDTH: 20_000, HEIGHT: 10_001}))
    with pytest.raises(BadFileError, match="more than 1,600 MB"):
        decode(bands(4, ">f8", tags={WIDTH: 10_000, HEIGHT: 10_000}))
