import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, select, text
from sqlalchemy.exc import IntegrityError

from db.engine import Database
from db.migrate import upgrade
from db.tables import Attribute, ImageName


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "test.sqlite")
    upgrade(database)
    yield database
    database.close()


def test_the_migrations_build_the_tables_that_the_code_declares(database):
    with database.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Attribute.metadata) == []


def test_commits_are_durable(database):
    with database.read() as session:
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"
        assert session.scalar(text("PRAGMA synchronous")) == 2  # FULL


def test_foreign_keys_are_enforced(database):
    with pytest.raises(IntegrityError), database.write() as session:
        session.add(ImageName(file="1.jpg", image_id=1))


def test_a_reader_keeps_its_snapshot_while_others_write(database):
    count = select(func.count(Attribute.id))
    with database.read() as reader:
        assert reader.scalar(count) == 0
        with database.write() as writer:
            writer.add(Attribute(name="sunny"))
        assert reader.scalar(count) == 0
