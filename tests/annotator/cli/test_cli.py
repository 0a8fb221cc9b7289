import json
import os
import socket
import subprocess

import pandas as pd
import pytest

from tests.support.pictures import write_pictures
from tests.support.postgresql import PASSWORD
from tests.support.server import FIVEFOLD


@pytest.fixture
def fivefold(tmp_path):
    """Runs the command in a folder of its own, and checks its exit status."""

    def run(*arguments, fails=False, **env):
        result = subprocess.run(
            [*FIVEFOLD, *arguments],
            cwd=tmp_path,
            env=os.environ | {"FIVEFOLD_PROJECT": ""} | env,
            capture_output=True,
            encoding="utf-8",
        )
        assert (result.returncode != 0) == fails, result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr if fails else result.stdout

    return run


def test_a_folder_of_photos_becomes_a_dataset(fivefold, tmp_path):
    write_pictures(tmp_path / "photos", 30)
    fivefold("init", "--attributes", "[red]sunny, foggy", "--raters", "2", "--backbone", "fast")
    fivefold("add-images", "photos")
    rows = [f"{n}.jpg,rater {r},{0.4 + r / 10},0" for n in range(1, 11) for r in (1, 2)]
    (tmp_path / "ratings.csv").write_text("\n".join(["file,rater,[red]sunny,foggy", *rows]))
    (tmp_path / "labels.csv").write_text("file,[red]sunny,foggy\n11.jpg,0,0\n")
    fivefold("add-ratings", "ratings.csv")
    fivefold("add-labels", "labels.csv")
    assert "Round 1 is open, with 19 new images" in fivefold("retrain")

    tables = {}
    for table in ("dataset", "ratings", "queue", "predictions"):
        fivefold("export", "out.csv", "--format", table)
        tables[table] = pd.read_csv(tmp_path / "out.csv", index_col="file")
    assert [len(table) for table in tables.values()] == [11, 20, 19, 30]
    columns = ["[red]sunny", "[red]sunny_strength", "other", "source"]
    assert tables["dataset"].loc["1.jpg", columns].tolist() == [1, 0.55, 0, "crowd"]
    assert tables["dataset"].loc["11.jpg", "other"] == 1

    assert "[red]sunny" in fivefold("status")
    counts = json.loads(fivefold("status", "--json"))["counts"]
    assert (counts["states"]["finished"], counts["ratings_needed"]) == (11, 38)


@pytest.mark.parametrize(("out", "message"), [("ratings", "--format ratings"), ("a.xlsx", "a.csv")])
def test_an_export_is_not_written_under_a_misleading_name(fivefold, project, out, message):
    assert message in fivefold("export", out, "--project", "project", fails=True)


def test_a_busy_port_is_explained(fivefold):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        assert "another --port" in fivefold("serve", "--port", port, fails=True)


def test_the_link_is_alone_on_the_last_line_after_a_word_on_where_it_works(fivefold, project):
    lines = fivefold("invite", "rater 1", FIVEFOLD_PROJECT=str(project.folder)).splitlines()
    assert "--host 0.0.0.0" in lines[0]
    assert lines[-1].startswith("http://127.0.0.1:8501/join/")
    assert " " not in lines[-1]


def test_any_name_is_printed_whatever_the_systems_code_page(fivefold, project):
    assert "写真" in fivefold("invite", "写真", "--project", "project", PYTHONIOENCODING="cp1252")


def test_an_unreadable_image_is_named_and_the_rest_are_added(fivefold, project, tmp_path):
    write_pictures(tmp_path / "photos", 2)
    (tmp_path / "photos" / "broken.jpg").write_bytes(b"")
    assert "broken.jpg" in fivefold("add-images", "photos", "--project", "project", fails=True)
    assert json.loads(fivefold("status", "--json", "--project", "project"))["counts"]["images"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status"], "fivefold init"),
        (["init", "--raters", "0"], '"raters" cannot be 0'),
        (["init", "--backbone", "fsat"], 'Did you mean "fast"'),
        (["serve", "--public-url", "example.org"], "a scheme and a host"),
    ],
)
def test_a_mistake_gets_a_message_and_creates_nothing(fivefold, tmp_path, arguments, message):
    assert message in fivefold(*arguments, fails=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.sqlite_only
def test_a_project_is_created_in_postgresql_backed_up_and_restored_there(
    fivefold, tmp_path, postgresql
):
    said = fivefold("init", FIVEFOLD_DATABASE_URL=postgresql.new_url())
    said += fivefold("backup", "copy")
    said += fivefold("move-to-postgresql", "--project", "copy", "--database", postgresql.new_url())
    assert "every row was checked" in said
    assert PASSWORD not in said
    assert len(list(tmp_path.glob("*/postgresql.json"))) == 2
