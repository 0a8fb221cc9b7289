"""What a later version has saved is refused, and left as it is."""

import sqlite3
from contextlib import closing

import pytest

from annotator.project.databases import DATABASE_FILE
from annotator.project.locks import Lock
from benchmarks.kills import checks
from tests.support.server import eventually

REFUSAL = "saved by a newer Fivefold"
MIGRATE = "UPDATE alembic_version SET version_num = version_num || ' and more'"
LATER = {
    "schema": MIGRATE,
    "setting": "UPDATE settings SET json = json_set(json, '$.colour', 'blue')",
    "choice": "UPDATE settings SET json = json_set(json, '$.method', 'transformer')",
}


def execute(site, statement):
    with closing(sqlite3.connect(site.folder / DATABASE_FILE)) as connection, connection:
        connection.execute(statement)


def dump(site):
    with closing(sqlite3.connect(site.folder / DATABASE_FILE)) as connection:
        return list(connection.iterdump())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("news", LATER)
def test_commands_refuse_it_and_change_no_byte(site, news):
    execute(site, LATER[news])
    before = contents(site.folder)
    for arguments in (
        ("serve", "--port", site.port),
        ("retrain",),
        ("add-images", site.template.folder / "photos"),
        ("export", site.exports / "labels.csv"),
    ):
        refused = site.run(*arguments)
        assert refused.status == 1
        assert REFUSAL in refused.output
        assert "Traceback" not in refused.output
    assert contents(site.folder) == before


def test_an_answer_gets_no_receipt_while_a_later_versions_settings_are_stored(site):
    site.serve()
    rater = site.rater()
    rater.answer()
    execute(site, LATER["setting"])
    before = dump(site)
    reply = rater.post("answers", answers=rater.outbox).json()
    assert reply.keys() == {"error"}
    assert REFUSAL in reply["error"]
    assert dump(site) == before


def test_a_server_stops_writing_when_a_later_version_migrates_its_project(site):
    site.serve()
    rater, admin = site.rater(), site.admin()
    rater.answer()
    with site.open() as project:
        eventually(lambda: project.is_held(Lock.WORKER))
    execute(site, MIGRATE)
    before = dump(site)

    assert REFUSAL in rater.post("answers", answers=rater.outbox).json()["error"]
    assert REFUSAL in admin.get("/").text
    eventually(lambda: REFUSAL in site.server.output)  # from the worker
    assert dump(site) == before
    assert "Traceback" not in site.server.output

    execute(site, "UPDATE alembic_version SET version_num = replace(version_num, ' and more', '')")
    rater.send()  # as to the server of the later version
    assert checks.violations(site.folder, rater.acknowledged) == []
