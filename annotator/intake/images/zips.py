"""Opening a zip of images, provided that its size and its number of files are within bounds."""

import os
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from annotator.errors import FivefoldError

MAX_RATIO = 100
MAX_MEMBERS = 3_000_000  # a full project, with room for the companions that macOS packs

_ENCRYPTED, _UTF8 = 0x1, 0x800
# How a zip of more than 65,535 members ends: a record with their number, and two short ones.
_ZIP64_END = struct.Struct("<4s28xQ58x")


@contextmanager
def open_checked(path: Path, free: float) -> Iterator[zipfile.ZipFile]:
    """One that holds more than `free` bytes is refused."""
    _check_count(path)
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise FivefoldError(f"{path} is not a zip, or is cut short. Pack it again.") from None
    with archive:
        _check_sizes(archive, path, free)
        yield archive


def files(archive: zipfile.ZipFile) -> Iterator[tuple[int, str, zipfile.ZipInfo]]:
    """In a fixed order, each with its place in the zip and its name."""
    for place, member in sorted(enumerate(archive.filelist), key=lambda item: item[1].filename):
        name = member.filename
        if not member.flag_bits & _UTF8:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name.encode("cp437").decode()
        if not member.is_dir():
            yield place, name, member


def _check_count(path: Path) -> None:
    """Before `zipfile` reads the whole list of members into memory."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _ZIP64_END.size))
        signature, members = _ZIP64_END.unpack(file.read().ljust(_ZIP64_END.size))
    if signature == b"PK\x06\x06" and members > MAX_MEMBERS:
        raise FivefoldError(
            f"{path} holds {members:,} files, and a zip can hold {MAX_MEMBERS:,} at most. "
            "Unpack it and add a part of it."
        )


def _check_sizes(archive: zipfile.ZipFile, path: Path, free: float) -> None:
    # The stated sizes can be trusted, since `zipfile` never inflates a file past its own. It has
    # no such bound for bzip2 and LZMA.
    members = archive.infolist()
    bounded = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(m.flag_bits & _ENCRYPTED or m.compress_type not in bounded for m in members):
        raise FivefoldError(
            f"{path} has a password or an unusual compression. Unpack it and add the folder."
        )
    unpacked = sum(member.file_size for member in members)
    if unpacked > MAX_RATIO * path.stat().st_size:
        raise FivefoldError(
            f"{path} unpacks to more than {MAX_RATIO} times its size. "
            "If you trust it, unpack it and add the folder."
        )
    if unpacked > free:
        raise FivefoldError(
            f"{path} unpacks to {unpacked / 10**6:,.0f} MB, but the project's disk has "
            f"{free / 10**6:,.0f} MB free. Make room and add it again."
        )
