"""Decoding the names in a zip. Windows writes them in a local encoding, and does not say which."""

import re
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zipfile import ZipInfo

from annotator.base.errors import FivefoldError
from annotator.intake.tables.messages import quoted

_UTF8_FLAG = 0x800
_UNICODE_PATH = 0x7075  # Info-ZIP's extra field
_COMMON_ENCODINGS = {
    "gbk": "simplified Chinese",
    "cp950": "traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp850": "Western Europe",
    "cp852": "Central Europe",
    "cp866": "Cyrillic",
}
# Chinese in GBK can be valid UTF-8 by chance, and then gives rare letters of two bytes.
_OF_THREE_BYTES = re.compile("[^\0-\u07ff]")
_OF_COMMON_ALPHABETS = re.compile(
    "[\0-\u017f\u0218-\u021b\u0300-\u0328\u0386-\u03ce\u0400-\u045f\u05d0-\u05ea\u0621-\u064a]*"
)


def check_encoding(encoding: str) -> None:
    """Refuse a `--zip-encoding` that is unknown, or in which ASCII is not itself."""
    with suppress(LookupError, ValueError):
        if b"a/1.jpg".decode(encoding) == "a/1.jpg":
            return
    raise FivefoldError(
        f"{quoted(encoding)} is not an encoding of file names. Give one like gbk, cp932 or cp850."
    )


def stated_name(member: ZipInfo) -> str | bytes:
    """A member's name, or its raw bytes where the zip does not state their encoding."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    raw, extra = member.orig_filename.encode("cp437"), member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        # Its checksum shows whether a program that ignores the field has renamed the file.
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(raw)):
            with suppress(UnicodeError):
                return field[5:].decode().partition("\0")[0] or raw
    raw = raw.partition(b"\0")[0]
    return raw.decode() if raw.isascii() else raw


def encoding_of(names: Iterable[bytes], given: str) -> str:
    """The encoding of a zip's raw names, or "" if it is unknown. macOS writes UTF-8 unstated."""
    try:
        text = b"/".join(names).decode()
    except UnicodeError:
        return given
    if _OF_THREE_BYTES.search(text):
        return "utf-8"
    return given or ("utf-8" if _OF_COMMON_ALPHABETS.fullmatch(text) else "")


def undecodable_error(path: Path, name: bytes, given: str) -> FivefoldError:
    """The error for a raw name. It shows each common decoding, for the owner to recognise."""
    readings = {}
    for encoding, where in ({"utf-8": "any language"} | _COMMON_ENCODINGS).items():
        with suppress(UnicodeError):
            readings[encoding] = f"{quoted(name.decode(encoding))} in {encoding} ({where})"
    cause = (
        f"has a file name that is not in {given}"
        if given
        else "does not say how its file names are encoded, so they are ambiguous"
    )
    return FivefoldError(
        f"{path} {cause}. One could be {', '.join(readings.values())}. Give the encoding that "
        "reads right with --zip-encoding, or unpack the zip and name the folder."
    )
