"""Named arrays in a safetensors file, with a checksum.

The format holds no code, so reading a file can run none. It has no checksum of its own, and a
changed byte would otherwise be read as a number.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from learning.storage.atomic import atomic_write

_CHECKSUM = "crc32"


class DamagedFileError(Exception):
    """A file of arrays is missing, or is not as it was written."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or damaged.")


class UnreadableFileError(OSError):
    """The system failed to read a file. It may well be intact, so nothing may replace it."""

    def __init__(self, path: Path, cause: OSError) -> None:
        super().__init__(
            f"{path} could not be read ({cause.strerror or cause}). It was left as it is. "
            "Check the disk and the file's permissions, and try again."
        )

    def __reduce__(self) -> tuple[type[OSError], tuple[str]]:
        return OSError, (str(self),)  # for the way back from another process


def exists(path: Path) -> bool:
    """Whether a file may exist: false only if the system says that it is absent.

    `Path.exists` gives false after other errors too.
    """
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def save(
    path: Path, arrays: Mapping[str, NDArray[Any]], notes: Mapping[str, str] | None = None
) -> None:
    """Write arrays to one file, atomically. `notes` are texts to keep beside them."""
    packed = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    metadata = {**(notes or {}), _CHECKSUM: _checksum(packed, notes or {})}
    with atomic_write(path) as file:
        file.write(safetensors.numpy.save(packed, metadata))


def load(path: Path) -> dict[str, NDArray[Any]]:
    """Read the arrays that `save` wrote. Raises as `load_with_notes` does."""
    return load_with_notes(path)[0]


def load_with_notes(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """Read the arrays and the notes that `save` wrote.

    Raises:
        DamagedFileError: If the file is missing, or does not match its checksum.
        UnreadableFileError: If the system fails to read it.
    """
    try:
        # safetensors calls any file that it cannot open missing, so Python opens it first.
        with path.open("rb"), safe_open(path, framework="numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
            notes = file.metadata() or {}
    except SafetensorError as error:
        raise DamagedFileError(path) from error
    except OSError as error:
        raise (
            UnreadableFileError(path, error) if exists(path) else DamagedFileError(path)
        ) from error
    if notes.pop(_CHECKSUM, None) != _checksum(arrays, notes):
        raise DamagedFileError(path)
    return arrays, notes


def _checksum(arrays: Mapping[str, NDArray[Any]], notes: Mapping[str, str]) -> str:
    crc = zlib.crc32(repr(sorted(notes.items())).encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.data, crc)
    return f"{crc:08x}"
