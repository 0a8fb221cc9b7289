"""Bringing a database to the current schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from db.engine import Database


class NewerSchemaError(Exception):
    """The database was written by a later version, whose migrations we do not have."""


def alembic_config() -> Config:
    config = Config()
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def upgrade(database: Database) -> None:
    """Apply the missing migrations, all in one transaction."""
    config = alembic_config()
    scripts = ScriptDirectory.from_config(config)
    with database.read() as session:
        current = MigrationContext.configure(session.connection()).get_current_revision()
    if current == scripts.get_current_head():
        return
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise NewerSchemaError(current)
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")
