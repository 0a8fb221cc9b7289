"""What either kind of database promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError

from db.engine import LockHeldError
from db.tables import Attribute, ImageName, RemovedName

pytestmark = pytest.mark.both_databases

COUNT = select(func.count(Attribute.id))


def test_foreign_keys_are_enforced(database):
    with pytest.raises(IntegrityError), database.write() as session:
        session.add(ImageName(file="1.jpg", image_id=1))


def test_a_reader_keeps_its_snapshot_while_others_write(database):
    with database.read() as reader:
        assert reader.scalar(COUNT) == 0
        with database.write() as writer:
            writer.add(Attribute(name="sunny"))
        assert reader.scalar(COUNT) == 0


def test_each_writer_sees_all_that_the_writers_of_other_processes_did(database, connect):
    def count_on(own):
        for _ in range(15):
            with own.write() as session:
                session.add(Attribute(name=str(session.scalar(COUNT))))

    with ThreadPoolExecutor() as threads:
        list(threads.map(count_on, [connect() for _ in range(4)]))
    with database.read() as session:
        names = session.scalars(select(Attribute.name).order_by(Attribute.id)).all()
    assert names == [str(number) for number in range(60)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.sets(st.text("\0\1\2 _-aBbé写😀", max_size=4), min_size=1))
@example({"a\0b", "a\1b", "a\1\1", "a\0\2", "B", "a", "_a", "é"})
def test_any_text_comes_back_as_it_was_and_in_the_order_of_its_bytes(database, texts):
    with database.write() as session:
        session.execute(insert(RemovedName), [{"file": text, "sha256": ""} for text in texts])
        found = select(RemovedName.file).where(RemovedName.file.in_(texts))
        assert session.scalars(found.order_by(RemovedName.file)).all() == sorted(texts)
        session.rollback()


def test_a_lock_has_one_holder_and_leaves_other_locks_and_writers_alone(database, connect):
    other = connect()
    with database.lock("images"):
        for rival in (database, other):
            with pytest.raises(LockHeldError), rival.lock("images", wait=0.1):
                pass
        with other.lock("tables", wait=0), other.write() as session:
            session.add(Attribute(name="sunny"))
    with other.lock("images", wait=0), other.read() as session:
        assert session.scalar(COUNT) == 1


def test_a_lock_is_freed_when_its_holder_is_killed(database, database_url):
    holder = (
        "import sys, pathlib, db.postgresql as p, db.sqlite as s\n"
        "it = p.PostgreSQL(input()) if sys.argv[1] == 'url' else s.SQLite(pathlib.Path(input()))\n"
        "with it.lock('images'): print('held', flush=True); input()"
    )
    command = [sys.executable, "-c", holder, "url" if database_url else "file"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        print(database_url or database.name, file=it.stdin, flush=True)
        assert it.stdout.readline() == "held\n"
        with pytest.raises(LockHeldError), database.lock("images", wait=0):
            pass
        it.kill()
    with database.lock("images", wait=30):
        pass
