"""Photos of the size that raters really meet, made from a folder of small ones."""

import io
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageOps

from annotator.images.decoding import DISPLAY_QUALITY

LONG_SIDE = 1280
BYTES = 200_000
SUFFIXES = {".jpeg", ".jpg", ".png"}


def write_photos(images: Path, folder: Path, count: int) -> list[Path]:
    sources = sorted(path for path in images.rglob("*") if path.suffix.lower() in SUFFIXES)
    if len(sources) < count:
        raise SystemExit(f"{images} holds {len(sources)} images, but this run needs {count}.")
    folder.mkdir()
    rng = np.random.default_rng(0)
    photos = [folder / f"{number:04}.jpg" for number in range(count)]
    for photo, source in zip(photos, sources[:: len(sources) // count], strict=False):
        with Picture.open(source) as picture:
            enlarged = ImageOps.contain(picture.convert("RGB"), (LONG_SIDE, LONG_SIDE))
        photo.write_bytes(_grainy_jpeg(enlarged, rng))
    return photos


def _grainy_jpeg(picture: Picture.Image, rng: np.random.Generator) -> bytes:
    """A JPEG with as much grain as brings it to about `BYTES`.

    An enlargement is smooth, and so compresses too well. A higher JPEG quality would be no cure:
    Fivefold would serve a much smaller display copy, and Label Studio the large original.
    """
    pixels = np.asarray(picture, dtype=np.float32)
    grain = rng.standard_normal((picture.height, picture.width, 1), dtype=np.float32)
    low, high = 0.0, 12.0
    for _ in range(6):
        amount, file = (low + high) / 2, io.BytesIO()
        grainy = (pixels + amount * grain).clip(0, 255).astype(np.uint8)
        Picture.fromarray(grainy).save(file, "JPEG", quality=DISPLAY_QUALITY)
        low, high = (amount, high) if file.tell() < BYTES else (low, amount)
    return file.getvalue()
