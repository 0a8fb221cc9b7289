"""Which database a project's folder has, and giving it one in a single step.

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
from annotator.base.progress import Progress, unwatched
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
_FOLDER = Table("folder", MetaData(), Column("token", Text, nullable=False))

Fill = Callable[[Session], None]


class ProjectExistsError(FivefoldError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"{folder} already holds a project. Choose another --project.")


class _Pointer(BaseModel):
    url: str = Field(repr=False)
    # The database has it too. The project's own id would not do: a restored backup shares that.
    token: str = Field(default_factory=lambda: secrets.token_hex(16))


def exists(folder: Path) -> bool:
    return (folder / POINTER_FILE).is_file() or (folder / DATABASE_FILE).is_file()


def open_in(folder: Path) -> Database:
    """The folder's database, brought up to date. One that is refused is left as it is."""
    if not exists(folder):
        raise FivefoldError(
            f"There is no project in {folder}. "
            "Create one with `fivefold init`, or name another folder with --project."
        )
    if pointer := _read(folder / POINTER_FILE):
        database: Database = _connect(pointer.url)
    else:
        with _explained(f"{folder} cannot be opened"):
            database = SQLite(folder / DATABASE_FILE, successor=folder / POINTER_FILE)
    try:
        with _explained(f"{database.name} cannot be opened"):
            _make_ready(database, folder, pointer)
    except BaseException:
        database.close()
        raise
    return database


def create_in(folder: Path, url: str | None, fill: Fill) -> None:
    """A database with what `fill` puts into its empty tables: at `url`, or else in the folder."""
    if exists(folder):
        raise ProjectExistsError(folder)
    if not url:
        with _explained(f"{folder} cannot hold a project"):
            require_recent_sqlite()
    elif not folder.exists():  # a URL that will not do should leave no folder behind
        with _connect(url) as database, _explained(f"{database.name} cannot be used"):
            _check_beforehand(database, folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _changing(folder):
        if exists(folder):
            raise ProjectExistsError(folder)
        if url:
            _create_postgresql(folder, url, fill)
        else:
            _create_sqlite(folder, fill)


def move_to_postgresql(folder: Path, url: str, progress: Progress = unwatched) -> None:
    """Copy every row of the folder's SQLite file, and make the copy the folder's database."""
    open_in(folder).close()
    with _changing(folder):
        if (folder / POINTER_FILE).exists():
            raise FivefoldError(f"The project in {folder} is on PostgreSQL already.")
        with SQLite(folder / DATABASE_FILE, alone=True) as old, old.read() as source:
            _require_alone(source, folder)
            _create_postgresql(folder, url, lambda target: copy_rows(source, target, progress))
        (folder / DATABASE_FILE).replace(folder / MOVED_FILE)


def save_copy(database: Database, folder: Path, progress: Progress) -> None:
    """Give a new folder one snapshot of `database`, as an SQLite file."""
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


def failure(error: DatabaseError, what: str = "The database could not be used") -> str:
    """With the driver's own words, on one line. Unlike the error's, they quote no statement."""
    return f"{what}: {' '.join(str(error.orig).split()).rstrip('.?')}."


def _make_ready(database: Database, folder: Path, pointer: _Pointer | None) -> None:
    if pointer and not _belongs(database, pointer):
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
    _rename(path, folder / DATABASE_FILE)


def _create_postgresql(folder: Path, url: str, fill: Fill) -> None:
    path, pointer = folder / (POINTER_FILE + _UNFINISHED), _Pointer(url=url)
    with _connect(url) as database, _explained(f"{database.name} cannot be used"):
        _clear_killed_attempt(database, path)
        with database.write() as session:
            _require_vacant(session, database)
            migrate(session)
            fill(session)
            _FOLDER.create(session.connection())
            session.execute(insert(_FOLDER).values(token=pointer.token))
            _write(path, pointer)
    _rename(path, folder / POINTER_FILE)


def _clear_killed_attempt(database: Database, unfinished: Path) -> None:
    """Tables that were committed, and whose pointer never got its name, were never used."""
    with suppress(FivefoldError):  # half a pointer was written before any commit
        if (pointer := _read(unfinished)) and _belongs(database, pointer):
            with database.write() as session:
                tables = MetaData()
                ours = {*Image.metadata.tables, _FOLDER.name, "alembic_version"}
                tables.reflect(session.connection(), only=lambda name, _: name in ours)
                tables.drop_all(session.connection())


def _check_beforehand(database: Database, folder: Path) -> None:
    try:
        with database.read() as session:
            _require_vacant(session, database)
    except FivefoldError:
        if not folder.exists():  # or else another process is creating this very project
            raise


def _require_vacant(session: Session, database: Database) -> None:
    if inspect(session.connection()).get_table_names():
        raise FivefoldError(
            f"{database.name} already holds a project or other tables. Name an empty database."
        )
    if (encoding := session.scalar(select(func.getdatabaseencoding()))) not in _ENCODINGS:
        raise FivefoldError(
            f"{database.name} has the encoding {encoding}, which lacks most letters. "
            "Create one with `createdb --encoding UTF8 --locale C --template template0`."
        )


def _require_alone(session: Session, folder: Path) -> None:
    try:
        session.connection()
    except DatabaseError as error:
        if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
            raise
        raise FivefoldError(
            f"The project in {folder} is open elsewhere. Stop its server, and any worker, command "
            "or notebook that uses it, and try again. Nothing was moved."
        ) from None


def _belongs(database: Database, pointer: _Pointer) -> bool:
    with database.read() as session:
        has_token = inspect(session.connection()).has_table(_FOLDER.name)
        return has_token and session.scalar(select(_FOLDER.c.token)) == pointer.token


def _connect(url: str) -> PostgreSQL:
    try:
        return PostgreSQL(url)
    except UnusableDatabaseError as error:
        raise FivefoldError(str(error)) from None


def _changing(folder: Path) -> FileLock:
    """There is no database yet to ask for this lock."""
    return FileLock(folder / "locks" / "database.lock")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        with full_disk.explained():
            yield
    except UnusableDatabaseError as error:
        raise FivefoldError(str(error)) from None
    except DatabaseError as error:
        raise FivefoldError(failure(error, what)) from None


def _read(path: Path) -> _Pointer | None:
    try:
        return _Pointer.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:  # which would quote the URL
        raise FivefoldError(
            f'{path} is damaged. It should be JSON, with a "url" and a "token".'
        ) from None


def _write(path: Path, pointer: _Pointer) -> None:
    path.touch(mode=0o600)
    path.write_text(pointer.model_dump_json(indent=2) + "\n", encoding="utf-8")
    sync_file(path)


def _rename(path: Path, to: Path) -> None:
    """So that it outlasts a power cut, as what is saved from now on will."""
    path.replace(to)
    sync_folder(to.parent)
