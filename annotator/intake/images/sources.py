"""Finding the image files in folders, zips and tars, without reading them."""

import math
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.images.decoding import FORMAT_NAMES, BadFileError, is_image
from annotator.images.linked import stamp_of
from annotator.intake.images import file_kinds
from annotator.intake.images.archives import Archive, tars, zip_names, zips
from annotator.intake.images.file_kinds import PassedOver, is_junk, suffix_of
from annotator.intake.images.spool import Spool
from annotator.intake.names import file_name
from annotator.project import Project

MAX_IMAGES = 1_000_000
MAX_BYTES = 200_000_000

_OUTSIDE = re.compile(r"^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.[/\\]")  # by either system's rules


class Entry(NamedTuple):
    """One file that should hold an image."""

    file: str  # the name that it will have in the project
    path: str  # absolute; that of an archive's member goes on below the archive
    size: int
    stamp: int  # changes with the file: its time of change or, in a zip, its CRC
    member: int = 0  # its place in the archive


@dataclass
class Source:
    """Files that came together: a folder, an archive, or single files from one folder."""

    title: str
    prefix: str
    root: Path
    entries: Spool[Entry]
    room: int  # for entries, after the sources before it
    archive: Archive | None = None
    is_whole_folder: bool = False
    refused: list[tuple[str, str]] = field(default_factory=list)  # a name, and what is wrong
    other_pictures: list[str] = field(default_factory=list)
    passed_over: PassedOver = field(default_factory=PassedOver)

    @property
    def left_out(self) -> int:
        return len(self.refused) + len(self.other_pictures)

    @property
    def found(self) -> int:
        return len(self.entries) + self.left_out

    def has_lasting_paths(self, project: Project) -> bool:
        """Whether the paths of its files are worth storing, and can be stored."""
        return is_unicode(str(self.root)) and not self.root.is_relative_to(project.uploads_folder)

    def offer(self, name: str, path: str, size: int, stamp: int, member: int = 0) -> bool:
        """Whether the file is taken for import."""
        entry = Entry(file_name(name, self.prefix), path, size, stamp, member)
        suffix = suffix_of(name)
        if suffix in file_kinds.OTHER_PICTURES:
            self.other_pictures.append(_printable(entry.file))
        elif suffix not in file_kinds.IMAGES and not self._holds_image(entry, suffix):
            self.passed_over.add(_printable(name))
        elif fault := _fault(name, size):
            self.refused.append((_printable(name), fault))
        elif len(self.entries) < self.room:
            self.entries.append(entry)
            return True
        else:  # there may be a hundred times as many, so the rest are not listed
            raise FivefoldError(
                f"Fivefold takes {MAX_IMAGES:,} images at most, and with {self.title} there "
                "are more. Name a part of them."
            )
        return False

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
        if not self.found:
            problems.append(f"There is no {FORMAT_NAMES} image in {self.title}. Check the path.")
        return problems

    def notes(self) -> list[str]:
        return self.passed_over.notes(self.title)

    @contextmanager
    def _open(self, entry: Entry) -> Iterator[IO[bytes]]:
        packed = self.archive
        try:
            with (
                packed.open(entry.member, entry.size) if packed else Path(entry.path).open("rb")
            ) as stream:
                yield stream
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise BadFileError(_unreadable(error)) from error

    def _holds_image(self, entry: Entry, suffix: str) -> bool:
        if (formats := file_kinds.possible_formats(suffix)) and entry.size <= MAX_BYTES:
            with suppress(BadFileError), self._open(entry) as stream:
                return is_image(stream, formats)
        return False


@contextmanager
def open_sources(
    paths: Sequence[Path],
    prefix: str = "",
    *,
    zip_encoding: str = "",
    disk: Path | None = None,
    progress: Progress = unwatched,
) -> Iterator[list[Source]]:
    """What `paths` hold, in a fixed order.

    An archive is refused unless its files would fit on the disk of the folder `disk`. Compressed
    tars wait there, decompressed, or else among the system's temporary files.
    """
    if zip_encoding := zip_encoding.strip():
        zip_names.check_encoding(zip_encoding)

    def opened(path: Path) -> AbstractContextManager[Archive]:
        if path.suffix.lower() == ".zip":
            return zips.open_checked(path, _free(disk) if disk else math.inf, zip_encoding)
        return tars.open_checked(path, _free(disk), disk, progress)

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
            elif path.name.lower().endswith((".zip", *tars.SUFFIXES)):
                with listed(path) as source:
                    try:
                        _list_archive(source, archives.enter_context(opened(path)))
                    except OSError as error:
                        raise FivefoldError(f"{path} {_unreadable(error)}") from None
            elif not _is_named_junk(path.name):
                singles[path.absolute().parent].append(path)
        for folder, files in singles.items():
            with listed(folder) as source:
                _list_single_files(source, files)
        if not any(source.entries or source.refused for source in sources):
            advice = "Name a folder, a zip, a tar or image files."
            notes = [note for source in sources[:3] for note in source.notes()]
            named = _printable(", ".join(map(str, paths[:3])))
            raise FivefoldError(
                " ".join([f"There is no {FORMAT_NAMES} image in {named}.", advice, *notes])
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
        names = sorted(path.name for path in folder.iterdir() if not is_junk(path.name))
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
        if suffix_of(name) in file_kinds.IMAGES or not is_dangling:
            fault = "leads to no file. Mend the link or remove it."
            source.refused.append((_printable(name), fault if is_dangling else _unreadable(error)))
        return True
    if stat.S_ISREG(status.st_mode):  # opening a pipe or a device could wait for ever
        source.offer(name, str(path), status.st_size, stamp_of(status))
    return not stat.S_ISDIR(status.st_mode)


def _list_archive(source: Source, archive: Archive) -> None:
    source.archive = archive
    for name, size, stamp, place, is_file, name_error in archive.members():
        if any(map(is_junk, file_name(name).split("/"))):
            continue
        if is_file:
            if source.offer(name, f"{source.root}/{name}", size, stamp, place) and name_error:
                raise name_error()
        elif suffix_of(name) in file_kinds.IMAGES:
            fault = "is a link or a special file. Unpack the archive and add the folder."
            source.refused.append((_printable(name), fault))
        else:
            source.passed_over.add(_printable(name))


def _list_single_files(source: Source, paths: Sequence[Path]) -> None:
    for path in paths:
        found = source.found
        _offer_file(source, source.root / path.name, path.name)
        if source.found == found:
            fault = f"is not a {FORMAT_NAMES} image, a zip or a tar. Convert or unpack it."
            source.refused.append((_printable(path.name), fault))
    source.passed_over = PassedOver()  # each has its own line


def _is_named_junk(name: str) -> bool:
    """A shell's `*` can name junk too. But a hidden image that is named is meant."""
    return is_junk(name) and (name.startswith("._") or suffix_of(name) not in file_kinds.IMAGES)


def _free(folder: Path | None) -> int:
    return shutil.disk_usage(folder or tempfile.gettempdir()).free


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
