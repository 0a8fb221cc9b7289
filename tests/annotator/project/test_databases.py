import json
import shutil
import sqlite3
import stat
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from annotator.base.errors import FivefoldError
from annotator.crowd.people import accounts
from annotator.project import Project, databases
from annotator.project.databases import DATABASE_FILE, MOVED_FILE, POINTER_FILE, move_to_postgresql
from tests.support.crowd import consensus, rate
from tests.support.lived_in import exports, live_in, rows
from tests.support.postgresql import PASSWORD


class KilledError(BaseException):
    """Nothing catches it, and nothing is cleared away because of it."""


def kill(*_):
    raise KilledError


def refusal(attempt, *arguments):
    """All that a traceback would show of the error."""
    with pytest.raises(FivefoldError) as caught:
        attempt(*arguments)
    shown = "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in shown
    return str(caught.value)


@pytest.mark.both_databases
@pytest.mark.parametrize("step", ["migrate", "_rename_durably"])
def test_a_creation_that_is_cut_short_leaves_no_project_and_can_be_repeated(
    tmp_path, database_url, monkeypatch, step
):
    with monkeypatch.context() as patch:
        patch.setattr(databases, step, kill)
        with pytest.raises(KilledError):
            Project.create(tmp_path, ["first"], None, database_url)
    assert "There is no project" in refusal(Project.open, tmp_path)
    with Project.create(tmp_path, ["second"], None, database_url) as project:
        assert [attribute.name for attribute in project.attributes()] == ["second"]


@pytest.mark.both_databases
def test_of_several_who_create_a_project_at_once_one_does(tmp_path, database_url):
    def create(name):
        with (
            suppress(databases.ProjectExistsError),
            Project.create(tmp_path / "new", [name], None, database_url),
        ):
            return name

    with ThreadPoolExecutor() as threads:
        [winner] = filter(None, threads.map(create, "abc"))
    with Project.open(tmp_path / "new") as project:
        assert [attribute.name for attribute in project.attributes()] == [winner]


@pytest.mark.both_databases
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE alembic_version SET version_num = '9999'",
        """UPDATE settings SET json = '{"new_setting": true}'""",
    ],
)
def test_a_project_of_a_newer_version_is_refused_and_left_as_it_is(project, change):
    with project.write() as session:
        session.connection().exec_driver_sql(change)
    before = rows(project)
    assert "newer Fivefold" in refusal(Project.open, project.folder)
    assert "newer Fivefold" in refusal(accounts.invite, project, "by a server that still runs")
    assert rows(project) == before


@pytest.mark.parametrize("content", ["This is no database. " * 100, ""])
def test_a_damaged_database_is_named(tmp_path, content):
    (tmp_path / DATABASE_FILE).write_text(content)
    assert f"{DATABASE_FILE} cannot be opened" in refusal(Project.open, tmp_path)


@pytest.mark.parametrize(
    "url",
    [
        PASSWORD,
        f"mysql://me:{PASSWORD}@/labels",
        f"postgresql://me:a@{PASSWORD}@/labels",
        f"postgresql://me:{PASSWORD}/labels",
    ],
)
def test_a_bad_url_is_not_repeated_and_creates_nothing(tmp_path, url):
    assert "URL looks like" in refusal(Project.create, tmp_path / "new", ["sunny"], None, url)
    assert list(tmp_path.iterdir()) == []


def test_without_the_driver_the_extra_is_named(tmp_path, postgresql, monkeypatch):
    monkeypatch.setattr("db.postgresql.find_spec", lambda _: None)
    why = refusal(Project.create, tmp_path / "new", ["sunny"], None, postgresql.new_url())
    assert "pip install -e '.[postgres]'" in why


def test_a_database_that_is_absent_or_lacks_most_letters_is_refused(tmp_path, postgresql):
    def create(name):
        return Project.create(tmp_path / "new", ["写真"], None, postgresql.url_of(name))

    assert 'database "absent" does not exist' in refusal(create, "absent")
    for name in ("latin1", "sql_ascii"):
        postgresql.execute(
            f"CREATE DATABASE {name} OWNER fivefold ENCODING {name} "
            "LOCALE_PROVIDER libc TEMPLATE template0"
        )
    assert "--encoding UTF8" in refusal(create, "latin1")
    assert list(tmp_path.iterdir()) == []
    with create("sql_ascii") as project:
        assert project.attributes()[0].name == "写真"


def test_a_folder_and_its_database_belong_together(tmp_path, postgresql):
    ours, theirs, empty = (postgresql.new_url() for _ in range(3))
    for name, url in (("ours", ours), ("theirs", theirs)):
        Project.create(tmp_path / name, [name], None, url).database.close()
    assert "already holds a project" in refusal(Project.create, tmp_path / "new", ["a"], None, ours)

    pointer = tmp_path / "ours" / POINTER_FILE
    assert stat.S_IMODE(pointer.stat().st_mode) == 0o600
    recorded = json.loads(pointer.read_text())
    for url in (theirs, empty):
        pointer.write_text(json.dumps(recorded | {"url": url}))
        assert "is not the database of the project" in refusal(Project.open, pointer.parent)
    pointer.write_text(ours)
    assert "is damaged" in refusal(Project.open, pointer.parent)
    assert not (pointer.parent / DATABASE_FILE).exists()


@pytest.mark.sqlite_only
class TestMoving:
    def test_every_row_and_export_stays_and_the_work_goes_on(self, project, postgresql, tmp_path):
        link = live_in(project, tmp_path / "photos")
        before = rows(project), exports(project, tmp_path / "before")
        project.database.close()

        move_to_postgresql(project.folder, postgresql.new_url())

        assert [path.name for path in project.folder.glob("*.sqlite*")] == [MOVED_FILE]
        with Project.open(project.folder) as moved:
            assert (rows(moved), exports(moved, tmp_path / "after")) == before
            assert accounts.sign_in(moved, link.split("/")[-1])
            assert consensus(moved, rate(moved, sunny=[1] * 6))["sunny"].label is True
        assert "already" in refusal(move_to_postgresql, project.folder, postgresql.new_url())

    def test_it_waits_for_no_server_and_nothing_is_saved_in_the_old_file(self, project, postgresql):
        url = postgresql.new_url()
        assert "Stop its server" in refusal(move_to_postgresql, project.folder, url)
        rate(project, sunny=[1])
        project.database.close()

        def try_to_get_in(*_):
            with (
                closing(sqlite3.connect(project.folder / DATABASE_FILE, timeout=0)) as late,
                pytest.raises(sqlite3.OperationalError, match="locked"),
            ):
                late.execute("DELETE FROM leases")

        move_to_postgresql(project.folder, url, try_to_get_in)
        # As after a kill between the switch and the renaming of the old file.
        shutil.copy(project.folder / MOVED_FILE, project.folder / DATABASE_FILE)
        with pytest.raises(OperationalError, match="has moved"):
            rate(project, sunny=[1])
        with Project.open(project.folder) as moved:
            assert moved.database.engine.name == "postgresql"

    @pytest.mark.parametrize("step", ["copy_rows", "_rename_durably"])
    def test_if_it_is_cut_short_the_project_goes_on_and_moves_later(
        self, project, postgresql, monkeypatch, step
    ):
        url = postgresql.new_url()
        project.database.close()
        with monkeypatch.context() as patch:
            patch.setattr(databases, step, kill)
            with pytest.raises(KilledError):
                move_to_postgresql(project.folder, url)
        with Project.open(project.folder) as still:
            rate(still, sunny=[1])
            before = rows(still)
        move_to_postgresql(project.folder, url)
        with Project.open(project.folder) as moved:
            assert rows(moved) == before

    def test_a_copy_that_differs_is_given_up(self, project, postgresql, monkeypatch):
        copy_rows = databases.copy_rows

        def copy_badly(source, target, _):
            def spoil(step, *_):
                if step == "Comparing rows":
                    target.execute(text("UPDATE strengths SET millionths = 7"))

            copy_rows(source, target, spoil)

        rate(project, sunny=[1])
        project.database.close()
        monkeypatch.setattr(databases, "copy_rows", copy_badly)
        assert '"strengths" differs' in refusal(
            move_to_postgresql, project.folder, postgresql.new_url()
        )
        assert not (project.folder / POINTER_FILE).exists()
