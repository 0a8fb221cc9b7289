import shutil

import pytest
from sqlalchemy import text

from annotator.base.errors import FivefoldError
from annotator.project import Project
from db.migrate import revision_of
from tests.support.crowd import consensus, rate


@pytest.mark.both_databases
def test_a_project_can_be_moved(project, tmp_path):
    image_id = rate(project, sunny=[1] * 5)
    project.database.close()
    with Project.open(shutil.move(project.folder, tmp_path / "100% ? été")) as moved:
        assert consensus(moved, image_id)["sunny"].label is True


@pytest.mark.both_databases
def test_a_project_from_before_the_first_release_is_refused_and_left_as_it_is(project):
    with project.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '0002'"))
    with pytest.raises(FivefoldError, match="its schema, 0002, is from before Fivefold's first"):
        Project.open(project.folder)
    with project.database.read() as session:
        assert revision_of(session) == "0002"


def test_an_existing_project_is_never_overwritten(project):
    with pytest.raises(FivefoldError, match="already holds a project"):
        Project.create(project.folder, ["other name"])


@pytest.mark.parametrize("name", ["originals", "display", "features", "models"])
def test_no_project_starts_among_the_files_of_one_that_has_lost_its_database(tmp_path, name):
    (tmp_path / name).mkdir()
    with pytest.raises(FivefoldError, match=f'holds "{name}"'):
        Project.create(tmp_path, ["sunny"])
    assert not Project.exists(tmp_path)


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
