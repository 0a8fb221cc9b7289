"""A database in one file, for the processes of one machine."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from db.engine import BUSY_SECONDS, Database, LockHeldError, UnusableDatabaseError

SIDE_FILES = ("-wal", "-shm")  # what SQLite adds to the file's name
MIN_VERSION = (3, 35)  # the first with RETURNING


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < MIN_VERSION:
        found, needed = (
            ".".join(map(str, it)) for it in (sqlite3.sqlite_version_info, MIN_VERSION)
        )
        raise UnusableDatabaseError(
            f"Fivefold needs SQLite {needed} or later, and this Python has {found}. Install "
            "Fivefold with a Python that brings a newer one, such as that of uv or conda-forge."
        )


class SQLite(Database):
    """A `Database` in one SQLite file, in WAL mode. Its locks are files in `locks/` beside it."""

    def __init__(
        self, path: Path, *, successor: Path | None = None, exclusive: bool = False
    ) -> None:
        """Prepare to use the file at `path`.

        Args:
            successor: A file that says, once it exists, that the rows have moved elsewhere.
            exclusive: Fail as busy if others have the file open, and keep them out until `close`.
        """
        require_recent_sqlite()
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 1 if exclusive else BUSY_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
        )
        super().__init__(engine, str(path))
        self._locks, self._successor, self._exclusive = (
            path.with_name("locks"),
            successor,
            exclusive,
        )
        event.listen(engine, "connect", self._configure)
        event.listen(engine, "begin", self._begin)
        self._writing_engine = engine.execution_options(writing=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._writer_lock, Session(self._writing_engine, expire_on_commit=False) as session:
            yield session
            session.commit()

    @contextmanager
    def lock(self, name: str, wait: float | None = None) -> Iterator[None]:
        try:
            held = FileLock(self._locks / f"{name}.lock").acquire(-1 if wait is None else wait)
        except Timeout:
            raise LockHeldError(name) from None
        with held:
            yield

    def save_as(self, path: Path) -> None:
        """Write one snapshot to a new or empty file."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("ROLLBACK")  # it must be outside any transaction
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # `_begin` starts transactions, not the driver
        if self._exclusive:
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    def _begin(self, connection: Connection) -> None:
        if not connection.get_execution_options().get("writing"):
            connection.exec_driver_sql("BEGIN")
            return
        # A transaction that reads first and asks for the write lock later can fail at once with
        # "database is locked", so writers take the lock up front.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if self._successor and self._successor.exists():
            connection.exec_driver_sql("ROLLBACK")
            why = "the project has moved to another database, so start Fivefold again"
            raise OperationalError(None, None, sqlite3.OperationalError(why))
