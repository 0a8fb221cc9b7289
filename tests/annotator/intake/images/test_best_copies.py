import pytest

from annotator.crowd.admin import decisions
from annotator.intake.images import add_images
from annotator.intake.images.best_copies import best_of_set, lesser_copies, still_in_sets
from annotator.project import catalogue
from annotator.upkeep import removal
from tests.support import crowd
from tests.support.pictures import picture

THUMBNAIL, PHOTO, MEDIUM, UNRELATED = 1, 2, 3, 4


def save_copies(folder, *names):
    for name, width in zip(names, (96, 960, 480), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture(0, size=(width, width * 2 // 3)).save(folder / name)


@pytest.fixture
def _copies(project, tmp_path):
    save_copies(tmp_path / "in", "1.jpg", "2.jpg", "3.jpg")
    picture(1).save(tmp_path / "in" / "4.jpg")
    add_images(project, [tmp_path / "in"])


@pytest.mark.both_databases
@pytest.mark.usefixtures("_copies")
def test_the_copy_with_the_most_pixels_stays_though_its_thumbnail_came_first(project):
    assert best_of_set(project, THUMBNAIL) == PHOTO
    assert still_in_sets(project, {THUMBNAIL, MEDIUM, UNRELATED}) == {THUMBNAIL, MEDIUM}
    removal.remove_images(project, lesser_copies(project))
    assert {image.id for image in crowd.images(project)} == {PHOTO, UNRELATED}
    assert still_in_sets(project, {THUMBNAIL, PHOTO}) == set()


@pytest.mark.usefixtures("_copies")
def test_a_lesser_copy_with_peoples_work_stays_too(project):
    crowd.rate(project, THUMBNAIL, sunny=[1])
    assert lesser_copies(project) == {MEDIUM}
    decisions.decide(project, crowd.admin_of(project), MEDIUM, crowd.by_id(project, sunny=True))
    assert lesser_copies(project) == set()
    assert lesser_copies(project, with_ratings=True) == {THUMBNAIL, MEDIUM}


@pytest.mark.usefixtures("_copies")
def test_an_unusable_copy_is_not_the_best(project):
    decisions.set_aside(project, crowd.admin_of(project), [PHOTO])
    assert lesser_copies(project) == {THUMBNAIL, PHOTO}


def test_an_imported_label_goes_only_if_the_best_copy_has_it_too(project, tmp_path):
    save_copies(tmp_path / "in", "foggy/thumbnail.jpg", "sunny/photo.jpg", "sunny/medium.jpg")
    add_images(project, [tmp_path / "in"], labels_from_folders=True)
    assert catalogue.all_file_names(project, lesser_copies(project)) == ["sunny/medium.jpg"]
