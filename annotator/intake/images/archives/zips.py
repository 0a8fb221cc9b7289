"""Opening a zip of images, provided that its size and its number of files are within bounds."""

import os
import stat
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from annotator.base.errors import FivefoldError
from annotator.intake.images import archives
from annotator.intake.images.archives import ArchiveMember, zip_names

_ENCRYPTED = 0x1
# How a zip of more than 65,535 members ends: a record with their number, and two short ones.
_ZIP64_END = struct.Struct("<4s28xQ58x")


class Zip:
    """An `Archive` over a zip, with its members' names decoded."""

    def __init__(self, path: Path, file: zipfile.ZipFile, encoding: str) -> None:
        self._path, self._file, self._given_encoding = path, file, encoding

    def members(self) -> Iterator[ArchiveMember]:
        listed = self._file.filelist
        stated = [zip_names.stated_name(member) for member in listed]
        unstated = (name for name in stated if isinstance(name, bytes))
        encoding = zip_names.encoding_of(unstated, self._given_encoding)
        for position in sorted(range(len(listed)), key=lambda position: listed[position].filename):
            member, name, error = listed[position], stated[position], None
            if encoding and isinstance(name, bytes):
                with suppress(UnicodeError):
                    name = name.decode(encoding)
            if isinstance(name, bytes):
                error = partial(zip_names.undecodable_error, self._path, name, self._given_encoding)
                name = name.decode(errors="replace")
            if not name.endswith(("/", "\\")):
                is_file = not stat.S_ISLNK(member.external_attr >> 16)
                yield ArchiveMember(name, member.file_size, member.CRC, position, is_file, error)

    def open(self, position: int, size: int) -> IO[bytes]:
        return self._file.open(self._file.filelist[position])


@contextmanager
def open_checked(path: Path, free: float, encoding: str) -> Iterator[Zip]:
    """Open a zip, unless it holds more than `free` bytes.

    `encoding` is used for the names that do not state their own.
    """
    _check_count(path)
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise FivefoldError(f"{path} is not a zip, or is cut short. Pack it again.") from None
    with archive:
        _check_sizes(archive, path, free)
        yield Zip(path, archive, encoding)


def _check_count(path: Path) -> None:
    """Refuse a zip with too many members, before `zipfile` reads their list into memory."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _ZIP64_END.size))
        signature, members = _ZIP64_END.unpack(file.read().ljust(_ZIP64_END.size))
    if signature == b"PK\x06\x06":
        archives.check_count(path, members)


def _check_sizes(archive: zipfile.ZipFile, path: Path, free: float) -> None:
    # The stated sizes can be trusted, since `zipfile` never inflates a file past its own. It has
    # no such bound for bzip2 and LZMA.
    members = archive.infolist()
    bounded = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(m.flag_bits & _ENCRYPTED or m.compress_type not in bounded for m in members):
        raise FivefoldError(
            f"{path} has a password or an unusual compression. Unpack it and add the folder."
        )
    archives.check_unpacked(path, sum(member.file_size for member in members), free)
