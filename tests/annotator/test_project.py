import shutil

import pytest
from sqlalchemy import text

from annotator import links
from annotator.errors import FivefoldError
from annotator.project import DATABASE_FILE, Project
from tests.support.crowd import consensus, rate


def test_a_project_can_be_moved(project, tmp_path):
    image_id = rate(project, sunny=[1] * 5)
    project.database.close()
    with Project.open(shutil.move(project.folder, tmp_path / "100% ? été")) as moved:
        assert consensus(moved, image_id)["sunny"].label is True


def test_an_existing_project_is_never_overwritten(project):
    with pytest.raises(FivefoldError, match="already holds a project"):
        Project.create(project.folder, ["other name"])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "1 to 64"),
        ([f"a{n}" for n in range(65)], "1 to 64"),
        (["wet road", "Wet_Road"], "named twice"),
        (["sunny", "Other"], "already a column"),
        (["sunny", "sunny_strength"], "already a column"),
        (["ratings_needed"], "already a column"),
    ],
)
def test_attributes_that_would_clash_in_an_export_are_refused(tmp_path, names, message):
    with pytest.raises(FivefoldError, match=message):
        Project.create(tmp_path / "new", names)
    assert not (tmp_path / "new").exists()


def test_a_project_of_a_newer_version_is_refused(project):
    with project.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(FivefoldError, match="newer Fivefold"):
        Project.open(project.folder)


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / DATABASE_FILE).write_text("This is no database. " * 100)
    with pytest.raises(FivefoldError, match=f"{DATABASE_FILE} cannot be opened"):
        Project.open(tmp_path)


@pytest.mark.parametrize(
    ("host", "local"), [("127.0.0.1", True), ("::1", True), ("localhost", True), ("lab-pc", False)]
)
def test_links_that_work_only_here_are_recognised(host, local):
    assert links.is_local_only(links.address_of(host, 8501) + "/join/x") is local


@pytest.mark.parametrize("typed", ["example.org", "ftp://example.org", "https://example.org/app"])
def test_a_public_url_needs_a_scheme_and_no_path(typed):
    with pytest.raises(FivefoldError, match="a scheme and a host"):
        links.checked_public_url(typed)
