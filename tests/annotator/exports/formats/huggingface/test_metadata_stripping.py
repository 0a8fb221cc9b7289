import io
import struct

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from annotator.exports.formats.huggingface.metadata_stripping import strip_metadata
from annotator.images.decoding import decode
from tests.support.pictures import picture

PICTURE = picture(1)
PLACE = b"51.4779N Greenwich"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def encoded(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def exif(orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags[ExifTags.Base.ImageDescription] = PLACE.decode()
    tags[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 28.0, 40.0)}
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.MakerNote: PLACE}
    return tags.tobytes()


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def as_loaded(content):
    """The pixels that a training script gets from `datasets`."""
    opened = Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "WEBP"])
    return np.asarray(ImageOps.exif_transpose(opened).convert("RGB"))


def as_rated(content):
    return np.asarray(decode(content, full_size=True).display)


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_keeps_every_pixel_is_turned_once_and_loses_its_location(kind, orientation):
    more = {"save_all": True, "append_images": [picture(2)]} if kind == "MPO" else {}
    content = encoded(PICTURE, kind, exif=exif(orientation), xmp=b"<x>%s</x>" % PLACE, **more)
    clean, _ = strip_metadata(content)
    assert PLACE in content
    assert PLACE not in clean
    assert set(Image.open(io.BytesIO(clean)).getexif()) <= {ExifTags.Base.Orientation}
    assert np.array_equal(as_loaded(clean), as_rated(content))


@pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"restart_marker_blocks": 1}, {"keep_rgb": True}],
    ids=str,
)
def test_a_jpeg_comes_out_as_if_it_had_never_had_metadata(options):
    plain = encoded(PICTURE, "JPEG", icc_profile=PROFILE, **options)
    thumbnail = encoded(picture(2), "JPEG", exif=exif())
    extras = [
        segment(0xE1, exif() + thumbnail),
        segment(0xE0, b"JFXX\0\x10" + thumbnail),
        segment(0xE2, b"FPXR\0" + PLACE),
        b"stray bytes\xff\xff",
        segment(0xEB, b"JP" + PLACE),  # content credentials
        segment(0xED, b"Photoshop 3.0\0" + PLACE),  # IPTC
    ]
    last_scan = plain.rindex(b"\xff\xda")
    parts = [plain[:2], *extras, plain[2:last_scan], segment(0xFE, PLACE), plain[last_scan:]]
    assert strip_metadata(b"".join([*parts, thumbnail, b"a motion photo's film", PLACE])) == (
        plain,
        ".jpg",
    )


def test_a_png_comes_out_as_if_it_had_never_had_metadata():
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", PLACE.decode())
    text.add_text("Location", PLACE.decode(), zip=True)
    text.add_itxt("XML:com.adobe.xmp", PLACE.decode())
    text.add(b"prVt", PLACE, after_idat=True)
    content = encoded(PICTURE, "PNG", pnginfo=text, exif=exif(), icc_profile=PROFILE) + PLACE
    assert strip_metadata(content) == (encoded(PICTURE, "PNG", icc_profile=PROFILE), ".png")


@pytest.mark.parametrize("lossless", [False, True])
def test_a_webp_comes_out_as_if_it_had_never_had_metadata(lossless):
    options = {"icc_profile": PROFILE, "lossless": lossless}
    content = encoded(PICTURE, "WEBP", exif=exif(), xmp=PLACE, **options) + PLACE
    assert strip_metadata(content) == (encoded(PICTURE, "WEBP", **options), ".webp")


SEE_THROUGH = Image.merge("RGBA", [*PICTURE.split(), picture(3).convert("L")])
FRAMES = {"save_all": True, "append_images": [picture(2)]}
ODD = {
    "CMYK": (PICTURE.convert("CMYK"), "JPEG", {}),
    "grey": (PICTURE.convert("L"), "JPEG", {}),
    "damaged EXIF": (PICTURE, "JPEG", {"exif": b"Exif\0\0nonsense"}),
    "16-bit": (Image.fromarray(np.asarray(PICTURE)[..., 0].astype("<u2") * 257), "PNG", {}),
    "palette": (PICTURE.convert("P"), "PNG", {}),
    "see-through palette": (PICTURE.quantize(4), "PNG", {"transparency": 0}),
    "see-through PNG": (SEE_THROUGH, "PNG", {}),
    "see-through WebP": (SEE_THROUGH, "WEBP", {}),
    "animated PNG": (PICTURE, "PNG", FRAMES),
    "animated WebP": (PICTURE, "WEBP", FRAMES),
    "animated GIF": (PICTURE, "GIF", FRAMES | {"comment": PLACE}),
    "BMP": (PICTURE, "BMP", {}),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_file_loads_as_raters_saw_it(name):
    image, kind, options = ODD[name]
    content = encoded(image, kind, **options)
    clean, _ = strip_metadata(content)
    assert np.array_equal(as_loaded(clean), as_rated(content))
    assert getattr(Image.open(io.BytesIO(clean)), "n_frames", 1) == 1
    assert PLACE not in clean


def test_a_converted_image_keeps_its_full_size():
    clean, suffix = strip_metadata(encoded(Image.new("L", (3000, 1000)), "TIFF"))
    assert (Image.open(io.BytesIO(clean)).size, suffix) == ((3000, 1000), ".png")
