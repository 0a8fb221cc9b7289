import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, text
from sqlalchemy.exc import OperationalError

from db.postgresql import READERS, PostgreSQL
from db.tables import Attribute

COUNT = select(func.count(Attribute.id))


@pytest.fixture
def database_url(postgresql):
    return postgresql.new_url()


def test_every_column_of_text_sorts_by_its_bytes(database):
    others = (
        "SELECT table_name, column_name FROM information_schema.columns WHERE data_type = 'text' "
        "AND table_schema = current_schema() AND collation_name IS DISTINCT FROM 'C'"
    )
    with database.read() as session:
        assert session.scalar(text("SELECT 'a' < 'B'")), "the server's own order is English"
        assert session.execute(text(others)).all() == [], "a migration must use `db.columns.TEXT`"


def test_more_threads_than_the_server_has_connections_nest_reads_in_reads_and_writes(database):
    everybody = threading.Barrier(200)

    def rater(number):
        everybody.wait()
        with database.read() as outer:
            outer.scalar(COUNT)
            with database.write() as writer, database.read() as inner:
                writer.add(Attribute(name=f"{number} of {inner.scalar(COUNT)}"))
                return database.engine.pool.checkedout()

    with ThreadPoolExecutor(200) as threads:
        assert max(threads.map(rater, range(200))) <= READERS + 2
    with database.read() as session:
        assert session.scalar(COUNT) == 200


def test_a_restart_of_the_server_stops_only_those_whose_lock_it_ended(database, postgresql):
    def add(name):
        with database.write() as session:
            session.add(Attribute(name=name))

    with database.lock("images"), ThreadPoolExecutor() as other_threads:
        add("before")
        postgresql.crash()
        postgresql.start()
        for _ in range(2):
            with pytest.raises(OperationalError):
                add("without its lock")
        other_threads.submit(add, "by another").result()
    with database.lock("images", wait=0):
        add("afterwards")
    with database.read() as session:
        names = session.scalars(select(Attribute.name).order_by(Attribute.id)).all()
    assert names == ["before", "by another", "afterwards"]


def test_projects_in_two_schemas_of_one_database_share_no_lock(database, postgresql):
    with (
        PostgreSQL(postgresql.new_url()) as neighbour,
        database.lock("worker"),
        neighbour.lock("worker", wait=0),
        database.write(),
        neighbour.write() as session,
    ):
        assert session.scalar(text("SELECT to_regclass('attributes')")) is None
