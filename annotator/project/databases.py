"""Opening, creating, copying and moving a project's database.

The folder holds an SQLite file, or a pointer to a PostgreSQL database. Either is written under
another name and renamed when all is done, so a process that is killed leaves the folder as it was.
"""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Column, MetaData, Table, Text, func, insert, inspect, select
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from annotator.base import full_disk
from annotator.base.durable import sync_file, sync_folder
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress
from annotator.project.settings import NewerProjectError, load_settings
from db.copying import copy_rows
from db.engine import Database, UnusableDatabaseError
from db.migrate import NewerSchemaError, NoSchemaError, OlderSchemaError, migrate, upgrade
from db.postgresql import PostgreSQL
from db.sqlite import SIDE_FILES, SQLite, require_recent_sqlite
from db.tables import Image

URL_VARIABLE = "FIVEFOLD_DATABASE_URL"
DATABASE_FILE = "fivefold.sqlite"
POINTER_FILE = "postgresql.json"
MOVED_FILE = "before-postgresql.sqlite"

_UNFINISHED = ".unfinished"
_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second stores whatever bytes it is given
# Outside the schema, as it is about one database and is not copied to the next.
_TOKEN_TABLE = Table("folder", MetaData(), Column("token", Text, nullable=False))

Fill = Callable[[Session], None]


class ProjectExistsError(FivefoldError):
    """A project was to be created in a folder that already holds one."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"{folder} already holds a project. Choose another --project.")


class _Pointer(BaseModel):
    """The contents of `POINTER_FILE`, which say which PostgreSQL database is the folder's."""

    url: str = Field(repr=False)
    # The database has it too. The project's own id would not do: a restored backup shares that.
    token: str = Field(default_factory=lambda: secrets.token_hex(16))


def exists(folder: Path) -> bool:
    """Whether the folder has a database of either kind."""
    return (folder / POINTER_FILE).is_file() or (folder / DATABASE_FILE).is_file()


def open_in(folder: Path) -> Database:
    """Open the folder's database, and migrate it if need be. One that is refused is unchanged."""
    if not exists(folder):
        raise FivefoldError(
            f"There is no project in {folder}. "
            "Create one with `fivefold init`, or name another folder with --project."
        )
    if pointer := _read_pointer(folder / POINTER_FILE):
        database: Database = _connect(pointer.url)
    else:
        with _explained(f"{folder} cannot be opened"):
            database = SQLite(folder / DATABASE_FILE, successor=folder / POINTER_FILE)
    try:
        with _explained(f"{database.name} cannot be opened"):
            _check_and_upgrade(database, folder, pointer)
    except BaseException:
        database.close()
        raise
    return database


def create_in(folder: Path, url: str | None, fill: Fill) -> None:
    """Create the folder's database, on PostgreSQL at `url` or else as an SQLite file.

    `fill` writes its first rows, in the transaction that creates the tables.
    """
    if exists(folder):
        raise ProjectExistsError(folder)
    if not url:
        with _explained(f"{folder} cannot hold a project"):
            require_recent_sqlite()
    elif not folder.exists():  # a URL that will not do should leave no folder behind
        with _connect(url) as database, _explained(f"{database.name} cannot be used"):
            _check_before_making_folder(database, folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _creation_lock(folder):
        if exists(folder):
            raise ProjectExistsError(folder)
        if url:
            _create_postgresql(folder, url, fill)
        else:
            _create_sqlite(folder, fill)


def move_to_postgresql(folder: Path, url: str, progress: Progress = no_progress) -> None:
    """Copy every row of the folder's SQLite file, and make the copy the folder's database."""
    open_in(folder).close()
    with _creation_lock(folder):
        if (folder / POINTER_FILE).exists():
            raise FivefoldError(f"The project in {folder} is on PostgreSQL already.")
        with SQLite(folder / DATABASE_FILE, exclusive=True) as old, old.read() as source:
            _require_exclusive_access(source, folder)
            _create_postgresql(folder, url, lambda target: copy_rows(source, target, progress))
        (folder / DATABASE_FILE).replace(folder / MOVED_FILE)


def save_copy(database: Database, folder: Path, progress: Progress) -> None:
    """Write one snapshot of `database` to a new folder, as an SQLite file."""
    folder.mkdir(mode=0o700)
    with _explained(f"{database.name} cannot be copied"):
        if isinstance(database, SQLite):
            progress("Copying the database", 0, 0)
            (folder / DATABASE_FILE).touch(mode=0o600)
            database.save_as(folder / DATABASE_FILE)
            sync_file(folder / DATABASE_FILE)
        else:
            with database.read() as source:
                _create_sqlite(folder, lambda target: copy_rows(source, target, progress))


def error_message(error: DatabaseError, what: str = "The database could not be used") -> str:
    """A one-line message for a database error, in the driver's words and without the SQL."""
    return f"{what}: {' '.join(str(error.orig).split()).rstrip('.?')}."


def _check_and_upgrade(database: Database, folder: Path, pointer: _Pointer | None) -> None:
    if pointer and not _has_token_of(database, pointer):
        raise FivefoldError(
            f"{database.name} is not the database of the project in {folder}. "
            f"Correct the URL in {folder / POINTER_FILE}, or restore a backup."
        )
    try:
        upgrade(database)
        with database.read() as session:
            load_settings(session)
    except NewerSchemaError:
        raise NewerProjectError from None
    except OlderSchemaError as revision:
        raise FivefoldError(
            f"{database.name} cannot be opened: its schema, {revision}, is from before Fivefold's "
            "first release. Export its ratings with the version that made it, and import them "
            "into a new project. Nothing was changed."
        ) from None
    except NoSchemaError:
        raise FivefoldError(
            f"{database.name} cannot be opened: it holds no project. Restore a backup."
        ) from None


def _create_sqlite(folder: Path, fill: Fill) -> None:
    path = folder / (DATABASE_FILE + _UNFINISHED)
    for name in (path.name, DATABASE_FILE):  # SQLite would replay an old log into the new file
        for suffix in ("", *SIDE_FILES):
            (folder / (name + suffix)).unlink(missing_ok=True)
    path.touch(mode=0o600)
    with SQLite(path) as database, _explained(f"{folder} cannot hold a project"):
        with database.write() as session:
            migrate(session)
            fill(session)
        with database.read() as session:  # closing would do the same, but keep quiet if it failed
            session.connection().exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    _rename_durably(path, folder / DATABASE_FILE)


def _create_postgresql(folder: Path, url: str, fill: Fill) -> None:
    path, pointer = folder / (POINTER_FILE + _UNFINISHED), _Pointer(url=url)
    with _connect(url) as database, _explained(f"{database.name} cannot be used"):
        _clear_killed_attempt(database, path)
        with database.write() as session:
            _require_empty_utf8(session, database)
            migrate(session)
            fill(session)
            _TOKEN_TABLE.create(session.connection())
            session.execute(insert(_TOKEN_TABLE).values(token=pointer.token))
            _write_pointer(path, pointer)
    _rename_durably(path, folder / POINTER_FILE)


def _clear_killed_attempt(database: Database, unfinished: Path) -> None:
    """Drop the tables of an attempt that was killed between its commit and its pointer's rename."""
    with suppress(FivefoldError):  # half a pointer was written before any commit
        if (pointer := _read_pointer(unfinished)) and _has_token_of(database, pointer):
            with database.write() as session:
                tables = MetaData()
                ours = {*Image.metadata.tables, _TOKEN_TABLE.name, "alembic_version"}
                tables.reflect(session.connection(), only=lambda name, _: name in ours)
                tables.drop_all(session.connection())


def _check_before_making_folder(database: Database, folder: Path) -> None:
    try:
        with database.read() as session:
            _require_empty_utf8(session, database)
    except FivefoldError:
        if not folder.exists():  # or else another process is creating this very project
            raise


def _require_empty_utf8(session: Session, database: Database) -> None:
    if inspect(session.connection()).get_table_names():
        raise FivefoldError(
            f"{database.name} already holds a project or other tables. Name an empty database."
        )
    if (encoding := session.scalar(select(func.getdatabaseencoding()))) not in _ENCODINGS:
        raise FivefoldError(
            f"{database.name} has the encoding {encoding}, which lacks most letters. "
            "Create one with `createdb --encoding UTF8 --locale C --template template0`."
        )


def _require_exclusive_access(session: Session, folder: Path) -> None:
    try:
        session.connection()
    except DatabaseError as error:
        if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
            raise
        raise FivefoldError(
            f"The project in {folder} is open elsewhere. Stop its server, and any worker, command "
            "or notebook that uses it, and try again. Nothing was moved."
        ) from None


def _has_token_of(database: Database, pointer: _Pointer) -> bool:
    with database.read() as session:
        has_token = inspect(session.connection()).has_table(_TOKEN_TABLE.name)
        return has_token and session.scalar(select(_TOKEN_TABLE.c.token)) == pointer.token


def _connect(url: str) -> PostgreSQL:
    try:
        return PostgreSQL(url)
    except UnusableDatabaseError as error:
        raise FivefoldError(str(error)) from None


def _creation_lock(folder: Path) -> FileLock:
    """The lock for creating or moving a database. It is a file, as there may be no database yet."""
    return FileLock(folder / "locks" / "database.lock")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """Turn database errors into a `FivefoldError`. The driver's own are prefixed with `what`."""
    try:
        with full_disk.explained():
            yield
    except UnusableDatabaseError as error:
        raise FivefoldError(str(error)) from None
    except DatabaseError as error:
        raise FivefoldError(error_message(error, what)) from None


def _read_pointer(path: Path) -> _Pointer | None:
    try:
        return _Pointer.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:  # which would quote the URL
        raise FivefoldError(
            f'{path} is damaged. It should be JSON, with a "url" and a "token".'
        ) from None


def _write_pointer(path: Path, pointer: _Pointer) -> None:
    path.touch(mode=0o600)
    path.write_text(pointer.model_dump_json(indent=2) + "\n", encoding="utf-8")
    sync_file(path)


def _rename_durably(path: Path, to: Path) -> None:
    """Rename a file so that the new name outlasts a power cut."""
    path.replace(to)
    sync_folder(to.parent)
