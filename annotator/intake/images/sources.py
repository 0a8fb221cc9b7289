"""Finding the image files in folders and zips, without reading them."""

import math
import re
import stat
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from annotator.decoding import FORMAT_NAMES, FORMATS, BadFileError, is_image
from annotator.errors import FivefoldError
from annotator.intake.images import zips
from annotator.intake.images.spool import Spool
from annotator.intake.names import bare_name, file_name
from annotator.linked import stamp_of
from annotator.project import Project
from annotator.text import counted

MAX_IMAGES = 1_000_000
MAX_BYTES = 200_000_000

_SUFFIXES = {suffix for suffixes in FORMATS.values() for suffix in suffixes}
# Pictures that we cannot read. Unlike other files, their owner would miss them.
_OTHER_PICTURES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
_OTHER_PICTURES |= {".exr", ".jp2", ".jxl", ".pgm", ".ppm", ".psd", ".svg", ".tga"}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_OUTSIDE = re.compile(r"^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.[/\\]")  # by either system's rules


class Entry(NamedTuple):
    """One file that should hold an image."""

    file: str  # the name that it will have in the project
    path: str  # absolute; that of a zip's member goes on below the zip
    size: int
    stamp: int  # changes with the file: its time of change or, in a zip, its CRC
    member: int = 0  # its place in the zip


@dataclass
class Source:
    """Files that came together: a folder, a zip, or single files from one folder."""

    title: str
    prefix: str
    root: Path
    entries: Spool[Entry]
    room: int  # for entries, after the sources before it
    archive: zipfile.ZipFile | None = None
    is_whole_folder: bool = False
    refused: list[tuple[str, str]] = field(default_factory=list)  # a name, and what is wrong
    other_pictures: list[str] = field(default_factory=list)

    @property
    def left_out(self) -> int:
        return len(self.refused) + len(self.other_pictures)

    def has_lasting_paths(self, project: Project) -> bool:
        """Whether the paths of its files are worth storing, and can be stored."""
        return is_unicode(str(self.root)) and not self.root.is_relative_to(project.uploads_folder)

    def offer(self, name: str, path: str, size: int, stamp: int, member: int = 0) -> None:
        entry = Entry(file_name(name, self.prefix), path, size, stamp, member)
        suffix = _suffix(name)
        if suffix in _OTHER_PICTURES:
            self.other_pictures.append(_printable(entry.file))
        elif suffix in _SUFFIXES or (not suffix and self._holds_image(entry)):
            if fault := _fault(name, size):
                self.refused.append((_printable(name), fault))
            elif len(self.entries) < self.room:
                self.entries.append(entry)
            else:  # there may be a hundred times as many, so the rest are not listed
                raise FivefoldError(
                    f"Fivefold takes {MAX_IMAGES:,} images at most, and with {self.title} there "
                    "are more. Name a part of them."
                )

    def read(self, entry: Entry) -> bytes:
        with self._open(entry) as stream:
            content = stream.read(entry.size + 1)
        if len(content) != entry.size:
            raise BadFileError("changed during the import. Add it again.")
        return content

    def about(self, file: str, fault: object) -> str:
        return f'"{file}" in {self.title} {fault}'

    def problems(self) -> list[str]:
        problems = [self.about(name, fault) for name, fault in self.refused]
        if others := self.other_pictures:
            problems.append(
                f"{self.title} has {counted(len(others), 'picture')} in a format that cannot be "
                f'read, such as "{others[0]}". Convert to {FORMAT_NAMES}.'
            )
        return problems

    @contextmanager
    def _open(self, entry: Entry) -> Iterator[IO[bytes]]:
        zipped = self.archive
        try:
            with (
                zipped.open(zipped.filelist[entry.member])
                if zipped
                else Path(entry.path).open("rb")
            ) as stream:
                yield stream
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise BadFileError(_unreadable(error)) from error

    def _holds_image(self, entry: Entry) -> bool:
        with suppress(BadFileError), self._open(entry) as stream:
            return is_image(stream)
        return False


@contextmanager
def open_sources(
    paths: Sequence[Path], prefix: str = "", free: float = math.inf
) -> Iterator[list[Source]]:
    """What `paths` hold, in a fixed order.

    Zips are read in place. One that holds more than `free` bytes is refused.
    """
    sources, room = [], MAX_IMAGES
    singles: defaultdict[Path, list[Path]] = defaultdict(list)
    with ExitStack() as archives, tempfile.TemporaryFile() as listing:

        @contextmanager
        def listed(path: Path) -> Iterator[Source]:
            nonlocal room
            source = Source(_printable(str(path)), prefix, path.resolve(), Spool(listing), room)
            yield source
            room -= len(source.entries)
            source.entries.flush()
            sources.append(source)

        for path in paths:
            if not path.exists():
                raise FivefoldError(
                    f"There is no file or folder {_printable(str(path))}. Check the path."
                )
            if path.is_dir():
                with listed(path) as source:
                    source.is_whole_folder = True
                    _walk(source, source.root, "", trail=())
            elif path.suffix.lower() == ".zip":
                with listed(path) as source:
                    _list_zip(source, path, free, archives)
            elif not _is_junk(path.name):
                singles[path.absolute().parent].append(path)
        for folder, files in singles.items():
            with listed(folder) as source:
                for path in files:
                    _offer_file(source, source.root / path.name, path.name)
        if not any(source.entries or source.refused for source in sources):
            raise FivefoldError(
                f"There is no {FORMAT_NAMES} image in {', '.join(map(str, paths[:3]))}. "
                "Name a folder, a zip or image files."
            )
        yield sources


def is_unicode(name: str) -> bool:
    return name == _printable(name)


def _walk(source: Source, folder: Path, below: str, trail: tuple[Path, ...]) -> None:
    """`trail` holds the real folders that led here: a link back to or above one is a loop."""
    real = folder.resolve()
    try:
        if Project.exists(folder) or any(step.is_relative_to(real) for step in trail):
            return
        names = sorted(path.name for path in folder.iterdir() if not _is_junk(path.name))
    except OSError as error:
        source.refused.append((_printable(below or "./"), _unreadable(error)))
        return
    for name in names:
        if not _offer_file(source, folder / name, below + name):
            _walk(source, folder / name, f"{below}{name}/", (*trail, real))


def _offer_file(source: Source, path: Path, name: str) -> bool:
    """False for a folder. One `stat` tells all, which matters where each is a request."""
    try:
        status = path.stat()
    except OSError as error:
        is_dangling = isinstance(error, FileNotFoundError)
        if _suffix(name) in _SUFFIXES or not is_dangling:
            fault = "leads to no file. Mend the link or remove it."
            source.refused.append((_printable(name), fault if is_dangling else _unreadable(error)))
        return True
    if stat.S_ISREG(status.st_mode):  # opening a pipe or a device could wait for ever
        source.offer(name, str(path), status.st_size, stamp_of(status))
    return not stat.S_ISDIR(status.st_mode)


def _list_zip(source: Source, path: Path, free: float, archives: ExitStack) -> None:
    try:
        source.archive = archives.enter_context(zips.open_checked(path, free))
    except OSError as error:
        raise FivefoldError(f"{path} {_unreadable(error)}") from None
    for place, name, member in zips.files(source.archive):
        if not any(map(_is_junk, file_name(name).split("/"))):
            source.offer(name, f"{source.root}/{name}", member.file_size, member.CRC, place)


def _is_junk(part: str) -> bool:
    return part in _SYSTEM_FOLDERS or (part.startswith(".") and part != "..")


def _suffix(name: str) -> str:
    _, dot, suffix = bare_name(name).rpartition(".")
    return dot + suffix.lower() if dot else ""


def _fault(name: str, size: int) -> str | None:
    if _OUTSIDE.search(name):
        # We make no path from a name, but the tools that read an export do.
        return "has a name that points outside its folder. Give it a plain name."
    if not is_unicode(name):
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
