"""Bringing a database to the current schema."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.orm import Session

from db.engine import Database

FIRST_REVISION = "0003"  # the schema of the first release


class NewerSchemaError(Exception):
    """The database was written by a later version, whose migrations we do not have."""


class OlderSchemaError(Exception):
    """The database dates from before the first release, where the migrations begin."""


class NoSchemaError(Exception):
    """The database is empty, or is not ours."""


def alembic_config() -> Config:
    config = Config()
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def migrate(session: Session, to: str = "head") -> None:
    """Apply the missing migrations in the caller's transaction. An empty database gets all."""
    config = alembic_config()
    config.attributes["connection"] = session.connection()
    command.upgrade(config, to)


@cache
def head() -> str | None:
    """The revision that this version reads and writes."""
    return ScriptDirectory.from_config(alembic_config()).get_current_head()


def revision_of(session: Session) -> str:
    """The database's schema revision. This is quick enough to ask in every transaction."""
    stored = session.connection().exec_driver_sql("SELECT version_num FROM alembic_version")
    return str(stored.scalar())


def upgrade(database: Database) -> None:
    """Bring a project's database up to date in one transaction. A current one is only read."""
    scripts = ScriptDirectory.from_config(alembic_config())
    with database.read() as session:
        if not _is_behind(session, scripts):
            return
    with database.write() as session:
        if _is_behind(session, scripts):  # another process may have been first
            migrate(session)


def _is_behind(session: Session, scripts: ScriptDirectory) -> bool:
    """Whether migrations are missing. Raises if the revision is not one of ours."""
    current = MigrationContext.configure(session.connection()).get_current_revision()
    if current is None:
        raise NoSchemaError
    if current not in {script.revision for script in scripts.walk_revisions()}:
        raise OlderSchemaError(current) if current < FIRST_REVISION else NewerSchemaError(current)
    return current != head()
