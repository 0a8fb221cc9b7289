"""Finding the image files in folders and zips, without reading them."""

import math
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from annotator.decoding import FORMAT_NAMES, FORMATS, BadFileError, is_image
from annotator.errors import FivefoldError
from annotator.intake.names import file_name
from annotator.project import Project
from annotator.text import counted

MAX_BYTES = 200_000_000
MAX_ZIP_RATIO = 100

_SUFFIXES = {suffix for suffixes in FORMATS.values() for suffix in suffixes}
# Pictures that we cannot read. Unlike other files, their owner would miss them.
_OTHER_PICTURES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
_OTHER_PICTURES |= {".exr", ".jp2", ".jxl", ".pgm", ".ppm", ".psd", ".svg", ".tga"}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800


@dataclass(frozen=True, slots=True)
class Entry:
    """One file that should hold an image."""

    file: str  # the name that it will have in the project
    size: int
    opener: Callable[[], IO[bytes]]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise BadFileError(_unreadable(error)) from error


@dataclass
class Source:
    """Files that came together: a folder, a zip, or single files from one folder."""

    title: str
    prefix: str
    entries: list[Entry] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)  # a name, and what is wrong
    other_pictures: list[str] = field(default_factory=list)

    def offer(self, name: str, size: int, opener: Callable[[], IO[bytes]]) -> None:
        entry = Entry(file_name(name, self.prefix), size, opener)
        suffix = _suffix(name)
        if suffix in _OTHER_PICTURES:
            self.other_pictures.append(_printable(entry.file))
        elif suffix in _SUFFIXES or (not suffix and _holds_image(entry)):
            if fault := _fault(name, size):
                self.refused.append((_printable(name), fault))
            else:
                self.entries.append(entry)

    def problems(self) -> list[str]:
        problems = [f'"{name}" in {self.title} {fault}' for name, fault in self.refused]
        if others := self.other_pictures:
            problems.append(
                f"{self.title} has {counted(len(others), 'picture')} in a format that cannot be "
                f'read, such as "{others[0]}". Convert to {FORMAT_NAMES}.'
            )
        return problems


@contextmanager
def open_sources(
    paths: Sequence[Path], prefix: str = "", free: float = math.inf
) -> Iterator[list[Source]]:
    """What `paths` hold, in a fixed order. Zips are read in place and never unpacked."""
    sources = []
    singles: defaultdict[Path, list[Path]] = defaultdict(list)
    with ExitStack() as archives:
        for path in paths:
            source = Source(_printable(str(path)), prefix)
            if not path.exists():
                raise FivefoldError(f"There is no file or folder {source.title}. Check the path.")
            if path.is_dir():
                _walk(source, path, "", trail=())
                sources.append(source)
            elif path.suffix.lower() == ".zip":
                archive = archives.enter_context(_open_zip(path))
                _check_zip(archive, path, free)
                _list_zip(source, archive)
                sources.append(source)
            elif not _is_junk(path.name):
                singles[path.absolute().parent].append(path)
        for folder, files in singles.items():
            sources.append(source := Source(_printable(str(folder)), prefix))
            for path in files:
                _offer_file(source, path, path.name)
        yield sources


def _walk(source: Source, folder: Path, below: str, trail: tuple[Path, ...]) -> None:
    """`trail` holds the real folders that led here: a link back to or above one is a loop."""
    real = folder.resolve()
    try:
        if Project.exists(folder) or any(step.is_relative_to(real) for step in trail):
            return
        children = [(path, path.is_dir()) for path in sorted(folder.iterdir())]
    except OSError as error:
        source.refused.append((_printable(below or "./"), _unreadable(error)))
        return
    for path, is_folder in children:
        if _is_junk(path.name):
            continue
        if is_folder:
            _walk(source, path, f"{below}{path.name}/", (*trail, real))
        else:
            _offer_file(source, path, below + path.name)


def _offer_file(source: Source, path: Path, name: str) -> None:
    if path.is_file():  # opening a pipe or a device could wait for ever
        source.offer(name, path.stat().st_size, lambda: path.open("rb"))
    elif _suffix(name) in _SUFFIXES:
        source.refused.append((_printable(name), "leads to no file. Mend the link or remove it."))


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except OSError as error:
        raise FivefoldError(f"{path} {_unreadable(error)}") from None
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise FivefoldError(f"{path} is not a zip, or is cut short. Pack it again.") from None


def _check_zip(archive: zipfile.ZipFile, path: Path, free: float) -> None:
    # The stated sizes can be trusted, since `zipfile` never inflates a file past its own. It has
    # no such bound for bzip2 and LZMA.
    members = archive.infolist()
    bounded = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(m.flag_bits & _ZIP_ENCRYPTED or m.compress_type not in bounded for m in members):
        raise FivefoldError(
            f"{path} has a password or an unusual compression. Unpack it and add the folder."
        )
    unpacked = sum(member.file_size for member in members)
    if unpacked > MAX_ZIP_RATIO * path.stat().st_size:
        raise FivefoldError(
            f"{path} unpacks to more than {MAX_ZIP_RATIO} times its size. "
            "If you trust it, unpack it and add the folder."
        )
    if unpacked > free:
        raise FivefoldError(
            f"{path} unpacks to {unpacked / 10**6:,.0f} MB, but the project's disk has "
            f"{free / 10**6:,.0f} MB free. Make room and add it again."
        )


def _list_zip(source: Source, archive: zipfile.ZipFile) -> None:
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        name = member.filename
        if not member.flag_bits & _ZIP_UTF8:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name.encode("cp437").decode()
        if not member.is_dir() and not any(map(_is_junk, file_name(name).split("/"))):
            source.offer(name, member.file_size, partial(archive.open, member))


def _is_junk(part: str) -> bool:
    return part in _SYSTEM_FOLDERS or (part.startswith(".") and part != "..")


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _holds_image(entry: Entry) -> bool:
    with suppress(BadFileError), entry.open() as stream:
        return is_image(stream)
    return False


def _fault(name: str, size: int) -> str | None:
    path = PureWindowsPath(name)  # which takes either slash, and knows drives
    if path.root or ".." in path.parts:
        # We make no path from a name, but the tools that read an export do.
        return "has a name that points outside its folder. Give it a plain name."
    if name != _printable(name):
        return "has a name that is not valid Unicode. Rename it."
    if size == 0:
        return "is empty. Replace it with a good copy."
    if size > MAX_BYTES:
        return f"is larger than {MAX_BYTES // 10**6} MB. Scale it down and add it again."
    return None


def _unreadable(error: Exception) -> str:
    cause = error.strerror if isinstance(error, OSError) else error
    return f"cannot be read ({cause}). Check it and add it again."


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
