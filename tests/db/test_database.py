import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, select, text
from sqlalchemy.exc import IntegrityError

from db.engine import Database
from db.migrate import alembic_config, upgrade
from db.tables import Attribute, FeatureSet, ImageName, TrainedModel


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


def test_the_first_schema_is_upgraded_with_its_rows(tmp_path):
    database, config = Database(tmp_path / "old.sqlite"), alembic_config()
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "0001")
        for row in (
            "attributes VALUES (1, 'sunny', 'Clear sky', 0)",
            "feature_sets VALUES (1, 'key', 'fast', 'digest', 9)",
            "models VALUES (1, 'folder', 1, '2026-01-01 00:00:00', 'cpu', 7, 2, '{}')",
        ):
            session.execute(text(f"INSERT INTO {row}"))

    upgrade(database)

    with database.read() as session:
        attribute, model = session.get_one(Attribute, 1), session.get_one(TrainedModel, 1)
        assert (attribute.name, attribute.description, attribute.prompt) == (
            "sunny",
            "Clear sky",
            "",
        )
        assert (model.trained_on, session.get_one(FeatureSet, model.feature_set_id).key) == (
            7,
            "key",
        )
    database.close()
