"""Recognising a full disk in any library's error, and reporting it with one message."""

import errno
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from annotator.base.errors import FivefoldError

# Raters read it too, so it names no path.
MESSAGE = (
    "The disk is full on the machine that runs Fivefold. Nothing that was saved is lost, "
    "and saving works again as soon as its admin has made room."
)
_TRIAL_WRITE_BYTES = 2**20

_SYSTEM_CODES = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
# SQLite says "full" of its own files alone, and calls an exhausted quota an I/O error.
_SQLITE_CODES = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR_WRITE,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMSIZE,
}
_POSTGRESQL_STATE = "53100"
_NOWHERE_TO_WRITE = "No usable temporary directory"  # `tempfile` has tried a write in each


class FullDiskError(FivefoldError):
    """A write failed because the disk is full or a quota is used up."""

    def __init__(self) -> None:
        super().__init__(MESSAGE)


@contextmanager
def explained() -> Iterator[None]:
    """Turn any library's error for a full disk into a `FullDiskError`."""
    try:
        yield
    except (OSError, DBAPIError, sqlite3.Error) as error:
        if _means_full_disk(error):
            raise FullDiskError from error
        raise


def admin_warning(folder: Path) -> str | None:
    """A warning for the admin if the disk that holds `folder` is full.

    It tries a write, since the figure for free space ignores quotas.
    """
    try:
        with explained(), tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_TRIAL_WRITE_BYTES))
    except FullDiskError:
        return (
            f"The disk that holds {folder} is full. Until you make room, raters' answers wait in "
            "their browsers, and no import or retrain can finish."
        )
    except OSError:  # such as a read-only folder, which says nothing about free space
        pass
    return None


def _means_full_disk(error: BaseException) -> bool:
    cause = error.orig if isinstance(error, DBAPIError) else error
    return (
        getattr(cause, "errno", None) in _SYSTEM_CODES
        or getattr(cause, "sqlite_errorcode", None) in _SQLITE_CODES
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_STATE
        or (isinstance(cause, FileNotFoundError) and _NOWHERE_TO_WRITE in str(cause))
    )
