"""What zips and tars have in common: their members, and the limits on their size."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from annotator.base.errors import FivefoldError

MAX_RATIO = 100
MAX_MEMBERS = 3_000_000  # a full project, with room for the companions that macOS packs


class Member(NamedTuple):
    name: str
    size: int
    stamp: int  # changes with its content
    place: int  # by which its archive opens it
    is_file: bool  # and not a link or a device
    # The error to raise if it is to be imported: its name is only a guess.
    name_error: Callable[[], FivefoldError] | None = None


class Archive(Protocol):
    def members(self) -> Iterator[Member]:
        """All but the folders, in a fixed order."""

    def open(self, place: int, size: int) -> IO[bytes]:
        """Any thread may call it."""


def check_count(path: Path, members: int) -> None:
    if members > MAX_MEMBERS:
        raise FivefoldError(
            f"{path} holds {members:,} files or more, and a zip or tar can hold {MAX_MEMBERS:,} "
            "at most. Unpack it and add a part of it."
        )


def check_unpacked(path: Path, unpacked: int, free: float) -> None:
    """`unpacked` is how many bytes it is known to hold so far."""
    if unpacked > MAX_RATIO * path.stat().st_size:
        raise FivefoldError(
            f"{path} unpacks to more than {MAX_RATIO} times its size. "
            "If you trust it, unpack it and add the folder."
        )
    if unpacked > free:
        raise FivefoldError(
            f"{path} unpacks to at least {unpacked / 10**6:,.0f} MB, but the project's disk has "
            f"{free / 10**6:,.0f} MB free. Make room and add it again."
        )
