import shutil

import pytest
from typer.testing import CliRunner

from annotator.cli import app
from tests.support import crowd
from tests.support.pictures import picture, write_named


@pytest.fixture
def fivefold(project):
    def run(*arguments, typed=""):
        return CliRunner().invoke(
            app, [*map(str, arguments), "--project", str(project.folder)], typed
        )

    return run


@pytest.fixture
def photos(tmp_path):
    return write_named(tmp_path / "photos", "foggy/north/1.jpg", "sunny/south/1.jpg")


def test_class_folders_are_linked_checked_and_relinked(project, fivefold, photos):
    flags = "--link", "--labels-from-folders", "--groups-from-folders"
    assert "Added 2 images." in fivefold("add-images", photos, *flags).stdout
    assert {(i.group, i.state) for i in crowd.images(project)} == {
        ("north", "finished"),
        ("south", "finished"),
    }
    moved = photos.rename(photos.with_name("moved"))
    checked = fivefold("check-originals")
    assert (checked.exit_code, checked.stderr.count("is missing")) == (1, 2)
    assert fivefold("relink", photos, moved).exit_code == 0

    shutil.rmtree(moved / "foggy")
    fivefold("check-originals")
    fivefold("remove-images", "--lost", "--yes")
    assert [image.group for image in crowd.images(project)] == ["south"]


def test_removal_asks_first_when_more_goes_than_was_named(project, fivefold, photos):
    shutil.copy(photos / "sunny/south/1.jpg", photos / "twin.jpg")
    fivefold("add-images", photos)
    for name in ("sunny", "twin.jpg"):
        declined = fivefold("remove-images", name, typed="n\n")
        assert "sunny/south/1.jpg\ntwin.jpg\nRemove 1 image for good?" in declined.stdout
        assert (declined.exit_code, len(crowd.images(project))) == (1, 2)
    assert fivefold("remove-images", "foggy/north/1.jpg").stdout == "Removed 1 image.\n"
    assert "Added 1 image" in fivefold("add-images", photos, "--restore-removed").stdout


def test_near_duplicates_are_listed_and_the_largest_stays_as_does_a_rated_one(
    project, fivefold, photos
):
    picture(0).resize((192, 128)).save(photos / "z.png")
    fivefold("add-images", photos)
    crowd.rate(project, 1, sunny=[1])
    assert fivefold("near-duplicates").stdout == "foggy/north/1.jpg\nz.png\n\n"

    remove = "remove-images", "--near-duplicates", "--yes"
    assert "Removed 0 images" in fivefold(*remove).stdout
    assert fivefold(*remove, "--with-ratings").exit_code == 0
    assert {image.id for image in crowd.images(project)} == {2, 3}
