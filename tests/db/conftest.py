import pytest

from db.migrate import migrate
from db.postgresql import PostgreSQL
from db.sqlite import SQLite


@pytest.fixture
def connect(tmp_path, database_url):
    """Each call gives what another process would have of one database, which starts empty."""
    opened = []

    def again():
        opened.append(
            PostgreSQL(database_url) if database_url else SQLite(tmp_path / "test.sqlite")
        )
        return opened[-1]

    yield again
    for database in opened:
        database.close()


@pytest.fixture
def database(connect):
    database = connect()
    with database.write() as session:
        migrate(session)
    return database
