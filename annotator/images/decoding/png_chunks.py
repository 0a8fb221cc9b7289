"""The chunks that a PNG file consists of."""

import struct
import zlib
from collections.abc import Iterator

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The type and the data of each chunk before the closing one."""
    start = len(SIGNATURE)
    while (kind := content[start + 4 : start + 8]) not in (b"IEND", b""):
        end = start + 8 + int.from_bytes(content[start : start + 4])
        yield kind, memoryview(content)[start + 8 : end]
        start = end + 4


def find(content: bytes, wanted: bytes) -> bytes | None:
    """The data of a chunk that comes before the pixels."""
    for kind, data in chunks(content):
        if kind in (wanted, b"IDAT"):
            return bytes(data) if kind == wanted else None
    return None


def chunk(kind: bytes, data: bytes | memoryview) -> bytes:
    """Encode one chunk, with its length and checksum."""
    checksum = zlib.crc32(data, zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)])
