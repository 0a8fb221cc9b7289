"""From the bytes of a file to the picture that a photo viewer would show."""

import io
import math
import threading
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

MAX_PIXELS = 200_000_000
DISPLAY_PIXELS = 2_000_000
DISPLAY_SIDE = 65_000  # a JPEG cannot be as long as the thinnest strips are
DISPLAY_QUALITY = 88
HUGE_PIXELS = 50_000_000

# Only these of Pillow's decoders see a stranger's bytes. The first suffix is the one stored.
FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "TIFF": (".tif", ".tiff"),
    "GIF": (".gif",),
    "BMP": (".bmp",),
}
FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, GIF or BMP"

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
_one_huge_image = threading.Lock()  # one on each core could take all the memory

pillow_heif.register_heif_opener(thumbnails=False)
# Pillow refuses from the header at twice this number, and only warns below that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadFileError(Exception):
    """Why one file cannot be imported and what to do, worded to follow the file's name."""


@dataclass(frozen=True)
class Decoded:
    suffix: str  # of the real format, whatever the file is called
    width: int  # of the original, upright
    height: int
    display: Image.Image  # upright, sRGB, and without metadata

    def display_copy(self) -> bytes:
        """The JPEG that raters and the model see."""
        file = io.BytesIO()
        self.display.save(file, "JPEG", quality=DISPLAY_QUALITY)
        return file.getvalue()


def is_image(stream: IO[bytes]) -> bool:
    """Whether a file starts as an image does."""
    try:
        Image.open(stream, formats=list(FORMATS))
    except UnidentifiedImageError:
        return False
    except Exception:  # a damaged or oversized image is one still, and `decode` says which
        return True
    return True


def decode(content: bytes, *, full_size: bool = False, pixels: int = DISPLAY_PIXELS) -> Decoded:
    """The picture is scaled down to `pixels`, unless it is wanted at `full_size`."""
    try:
        with Image.open(io.BytesIO(content), formats=list(FORMATS)) as image:
            return _decode(image, MAX_PIXELS if full_size else pixels)
    except Image.DecompressionBombError:
        raise BadFileError(
            f"has more than {MAX_PIXELS // 10**6} megapixels. Scale it down and add it again."
        ) from None
    except UnidentifiedImageError:
        raise BadFileError(
            f"is damaged, or is not a {FORMAT_NAMES} image. Replace or convert it."
        ) from None
    except Exception as error:  # damaged bytes make decoders raise almost anything
        cause = " ".join(str(error).split()) or type(error).__name__
        raise BadFileError(f"is damaged ({cause}). Replace it with a good copy.") from error


def turn_of(image: Image.Image) -> int | None:
    """The EXIF orientation, unless the stored pixels are upright."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:  # damaged EXIF is common, and no reason to refuse good pixels
        return None
    return int(orientation) if orientation in _TURNS else None


def _decode(image: Image.Image, pixels: int) -> Decoded:
    # A phone's JPEG that carries a preview or a depth map opens as "MPO".
    suffix = FORMATS.get(image.format or "", FORMATS["JPEG"])[0]
    width, height = image.size
    size = _display_size(width, height, pixels)
    image.draft(None, size)  # a JPEG can be decoded at a fraction of its size
    with _one_huge_image if image.width * image.height > HUGE_PIXELS else nullcontext():
        image.load()
        small = _opaque(image).resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
    display = _in_srgb(small, image.info.get("icc_profile"))

    # Read after loading: the TIFF and HEIF decoders turn the image themselves and clear the tag.
    if turn := turn_of(image):
        display = display.transpose(_TURNS[turn])
    if turn in _SIDEWAYS:
        width, height = height, width
    display.info = {}
    return Decoded(suffix, width, height, display)


def _display_size(width: int, height: int, pixels: int) -> tuple[int, int]:
    """Bounded by area rather than by the longer side, so that a panorama stays readable."""
    scale = min(1, math.sqrt(pixels / (width * height)), DISPLAY_SIDE / max(width, height))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _opaque(image: Image.Image) -> Image.Image:
    """Eight-bit grey, RGB or CMYK, with white behind whatever was transparent."""
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips to white
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):  # these have no agreed white, so the brightest pixel is
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(min=0)
        return Image.fromarray((values * (255 / max(values.max(), 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        layer, page = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        page.paste(layer, mask=layer)
        return page
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers pass over a profile that does not fit
            source = io.BytesIO(profile)
            image = ImageCms.profileToProfile(image, source, _SRGB, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")
