"""TIFFs with several bands, as maps and instruments have, which Pillow refuses or misreads.

The libraries can decode their pixels once these are described another way. So a copy of the file
gets a new directory of tags, which shows one band as grey, or three or four bands as RGB.
"""

import io
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import ExifTags
from PIL.TiffImagePlugin import PREFIXES, ImageFileDirectory_v2, TiffImageFile

Tag = ExifTags.Base
Tags = ImageFileDirectory_v2

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2  # photometric interpretations
PREMULTIPLIED, _ALPHA, _COREL_ALPHA = 1, 2, 999  # extra samples
UNSIGNED, SIGNED, _FLOAT = 1, 2, 3  # sample formats
UNCOMPRESSED, _IN_PLANES = 1, 2

_LONG, _BYTES = 4, 7  # types of tag
_BIG, _BIG_AND_BIG_ENDIAN = b"II+\0", b"MM\0+"
_KEPT = (
    *(Tag.ImageWidth, Tag.ImageLength, Tag.Compression, Tag.Predictor, Tag.Orientation),
    *(Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength, Tag.JPEGTables),
)
_STRIP_TAGS = {Tag.StripOffsets: Tag.StripByteCounts, Tag.TileOffsets: Tag.TileByteCounts}
_FORMATS = {UNSIGNED: "integers", SIGNED: "signed integers", _FLOAT: "floats"}
# Both libraries decode these: none, three for faxes, LZW, JPEG, Deflate twice, and PackBits.
_COMMON_COMPRESSIONS = {UNCOMPRESSED, 2, 3, 4, 5, 7, 8, 32946, 32773}
_RARE_COMPRESSIONS = {
    6: "old JPEG",
    34712: "JPEG 2000",
    34887: "LERC",
    34925: "LZMA",
    50000: "Zstandard",
    50001: "WebP",
    50002: "JPEG XL",
    52546: "JPEG XL",
}


class BandsFile(TiffImageFile):
    """The tags and size of a TIFF that `needs_new_directory`. Pillow cannot load its pixels."""

    def _setup(self) -> None:
        tags = self.tag_v2
        width, height = int(tags[Tag.ImageWidth]), int(tags[Tag.ImageLength])
        self._size = (
            (height, width) if tags.get(Tag.Orientation) in range(5, 9) else (width, height)
        )
        self._mode = "RGB"
        self.info["icc_profile"] = tags.get(Tag.InterColorProfile)


def is_tiff(content: bytes) -> bool:
    return content.startswith(tuple(PREFIXES))


def read_tags(content: bytes) -> Tags | None:
    """The tags of a TIFF's first picture, or None if this is no TIFF or they cannot be read."""
    if not is_tiff(content) or content.startswith(_BIG_AND_BIG_ENDIAN):
        return None
    try:
        tags, file = Tags(content[: 16 if content.startswith(_BIG) else 8]), io.BytesIO(content)
        file.seek(tags.next)
        tags.load(file)
    except (struct.error, OverflowError):
        return None
    return tags if Tag.ImageWidth in tags and Tag.ImageLength in tags else None


def tag_value(tags: Tags, tag: int, default: int = 1) -> int:
    """A tag's number, or the first where it has one for each band."""
    return int(np.ravel(tags.get(tag) or default)[0])


def is_planar(tags: Tags) -> bool:
    """Whether the bands are stored one after the other, rather than interleaved."""
    return tags.get(Tag.PlanarConfiguration) == _IN_PLANES


def alpha_band(tags: Tags) -> int | None:
    """The band that is declared as alpha, counted from 0."""
    extras = np.ravel(tags.get(Tag.ExtraSamples, ()))
    for band, extra in enumerate(extras, tag_value(tags, Tag.SamplesPerPixel) - len(extras)):
        if extra in (PREMULTIPLIED, _ALPHA, _COREL_ALPHA):
            return band
    return None


def colour_bands(tags: Tags) -> list[int]:
    """The bands to show: the first three that are not alpha, or else the first alone as grey."""
    bands = [
        n for n in range(min(tag_value(tags, Tag.SamplesPerPixel), 4)) if n != alpha_band(tags)
    ]
    return bands[: 3 if len(bands) >= 3 else 1]


def bytes_per_pixel(tags: Tags) -> int:
    """The memory that a decoded pixel takes. At most four bands are decoded."""
    return min(tag_value(tags, Tag.SamplesPerPixel), 4) * tag_value(tags, Tag.BitsPerSample) // 8


def needs_new_directory(tags: Tags) -> bool:
    """Whether the file is to be read through `band_as_grey` or `bands_as_rgb`."""
    count, bits = tag_value(tags, Tag.SamplesPerPixel), tag_value(tags, Tag.BitsPerSample)
    colours = tags.get(Tag.PhotometricInterpretation)
    if colours not in (BLACK_IS_ZERO, RGB) or bits not in (8, 16, 32, 64):
        return False
    if count == 1:
        return bits == 64
    is_plain = colours == RGB and tag_value(tags, Tag.SampleFormat) == UNSIGNED
    if is_planar(tags):
        return not (is_plain and bits == 8 and count == 3)
    return count in (3, 4) and not (is_plain and bits <= 16)


def band_as_grey(content: bytes, tags: Tags, band: int) -> bytes:
    """A TIFF of one band of a planar file."""
    count = tag_value(tags, Tag.SamplesPerPixel)
    pieces = {
        tag: np.reshape(places, (count, -1))[band] for tag, places in _strip_tags(tags).items()
    }
    return _with_new_directory(
        content, tags, 1, {Tag.PhotometricInterpretation: BLACK_IS_ZERO, **pieces}
    )


def bands_as_rgb(content: bytes, tags: Tags) -> bytes:
    """A TIFF in which three or four interleaved bands are RGB, or RGB and plain alpha."""
    count = tag_value(tags, Tag.SamplesPerPixel)
    alpha: dict[int, Any] = {Tag.ExtraSamples: _ALPHA} if count == 4 else {}
    described = {Tag.PhotometricInterpretation: RGB, **alpha, **_strip_tags(tags)}
    return _with_new_directory(content, tags, count, described)


def unsupported_kind(content: bytes, *, was_opened: bool) -> str | None:
    """Describe the kind of a TIFF that failed to decode, or None if damage is more likely."""
    if content.startswith(_BIG_AND_BIG_ENDIAN):
        return "big-endian BigTIFF"
    try:
        if (tags := read_tags(content)) is None or not _is_complete(tags, len(content)):
            return None
        count, bits = tag_value(tags, Tag.SamplesPerPixel), tag_value(tags, Tag.BitsPerSample)
        compression, numbers = tag_value(tags, Tag.Compression), tag_value(tags, Tag.SampleFormat)
    except (TypeError, ValueError):  # a tag that holds nonsense
        return None
    bands = f"{count} {'separate' if is_planar(tags) else 'interleaved'} bands"
    kind = f"{'1 band' if count == 1 else bands} of {bits}-bit {_FORMATS.get(numbers, 'values')}"
    if compression not in _COMMON_COMPRESSIONS:
        return f"{kind}, {_RARE_COMPRESSIONS.get(compression, 'an unknown')} compression"
    if _is_sparse(tags):
        return f"{kind}, with its empty parts left out"
    is_common = bits in ((32, 64) if numbers == _FLOAT else (1, 8, 16, 32, 64))
    return None if was_opened and is_common else kind


def _strip_tags(tags: Tags) -> dict[int, Sequence[int]]:
    """The tags that say where each strip or tile is, and how long."""
    return {tag: tags[tag] for pair in _STRIP_TAGS.items() for tag in pair if tag in tags}


def _is_sparse(tags: Tags) -> bool:
    """Whether strips or tiles without data were left out, as GDAL does on request."""
    return any(0 in tags.get(offsets, ()) for offsets in _STRIP_TAGS)


def _is_complete(tags: Tags, size: int) -> bool:
    ends = [np.add(tags[at], tags[n]) for at, n in _STRIP_TAGS.items() if at in tags and n in tags]
    return bool(ends) and all(np.max(end) <= size for end in ends)


def _with_new_directory(content: bytes, tags: Tags, bands: int, new: Mapping[int, Any]) -> bytes:
    """The file with a directory at its end, which has the `new` tags and those about storage."""
    if _is_sparse(tags):  # the decoders would take the start of the file for the missing pixels
        raise OSError("parts of it are left out")
    order = "<" if tags.prefix == b"II" else ">"
    described: dict[int, Any] = {tag: tags[tag] for tag in _KEPT if tag in tags}
    described |= {
        tag: [tag_value(tags, tag)] * bands for tag in (Tag.BitsPerSample, Tag.SampleFormat)
    }
    described |= {Tag.SamplesPerPixel: bands, **new}
    entries, lists = b"", b""
    for code, value in sorted(described.items()):
        if isinstance(value, bytes):
            kind, count, data = _BYTES, len(value), value
        else:
            kind, count, data = _LONG, np.size(value), np.array(value, f"{order}u4").tobytes()
        if len(data) > 4:
            lists, data = lists + data, struct.pack(f"{order}I", len(content) + len(lists))
        entries += struct.pack(f"{order}HHI4s", code, kind, count, data)
    header = tags.prefix + struct.pack(f"{order}HI", 42, len(content) + len(lists))
    size = struct.pack(f"{order}H", len(described))
    return b"".join([header, content[len(header) :], lists, size, entries, bytes(4)])
