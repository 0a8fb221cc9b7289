import shutil

import pytest
from sqlalchemy import func, select

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import decisions
from annotator.intake.images import add_images
from annotator.intake.labels import add_labels
from annotator.intake.labels.class_folders import ClassFolders
from db.tables import Image, ImageName, ImportedLabel
from tests.support.crowd import admin_of, consensus, images
from tests.support.pictures import picture, write_named
from tests.support.tables import write_text

ATTRIBUTES = {1: "sunny", 2: "light rain"}


def read(*files):
    """The ids of the attributes that are 1, for each file; None for one without labels."""
    labels = dict(ClassFolders(ATTRIBUTES, [files]).labels(files))
    assert all(given.keys() == ATTRIBUTES.keys() for given in labels.values())
    return [{k for k, on in labels[f].items() if on} if f in labels else None for f in files]


def labels_of(project, file):
    with project.read() as session:
        image_id = session.get_one(ImageName, file).image_id
    return {name: cell.label for name, cell in consensus(project, image_id).items()}


@pytest.mark.parametrize(
    ("folder", "classes"),
    [
        ("Sunny", {1}),
        ("LIGHT_RAIN", {2}),
        ("sunny+light rain", {1, 2}),
        ("light_rain, Sunny", {1, 2}),
        ("Other", set()),
        ("export/train/sunny/camera 3", {1}),
        ("sunny/sunny", {1}),
        ("shine", None),
        ("not sunny", None),
        ("sunny+warm", None),
    ],
)
def test_a_folder_gives_the_attributes_that_it_names(folder, classes):
    assert read(f"{folder}/1.jpg", "light rain/1.jpg") == [classes, {2}]


@pytest.mark.parametrize(
    "folder",
    [
        *("sunny/no", "sunny/0", "sunny/False/north", "sunny/hard_negatives", "negative/sunny"),
        *("sunny/not_sunny", "sunny/NonSunny", "light_rain/no-light-rain", "sunny/sunny_0"),
    ],
)
def test_a_folder_that_denies_its_class_is_refused(folder):
    with pytest.raises(FivefoldError, match=f'"{folder}" would be labelled 1'):
        read(f"{folder}/1.jpg", "other/1.jpg")


@pytest.mark.parametrize("folder", ["0/sunny", "sunny/north", "sunny/no light rain", "sunny/yes"])
def test_a_folder_that_only_resembles_a_denial_is_none(folder):
    assert read(f"{folder}/1.jpg", "other/no/1.jpg") == [{1}, set()]


def test_a_file_is_not_labelled_by_its_own_name():
    assert read("sunny", "sunny.jpg", "other/sunny") == [None, None, set()]


def test_a_wrapper_that_is_named_like_an_attribute_labels_nothing():
    files = "sunny/sunny/1.jpg", "sunny/dull/1.jpg", "sunny/light rain/1.jpg", "sunny/1.jpg"
    assert read(*files) == [{1}, None, {2}, None]


def test_one_class_folder_inside_another_is_not_guessed_at():
    with pytest.raises(FivefoldError, match='"sunny/light rain" lies inside another'):
        read("sunny/light rain/1.jpg", "light rain/1.jpg")


def test_class_folders_in_a_zip_finish_their_images_and_the_rest_are_reported(project, tmp_path):
    write_named(tmp_path / "set" / "weather", "Sunny/1.jpg", "other/1.jpg", "unsorted/1.jpg")
    archive = tmp_path / shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")

    report = add_images(project, [archive], labels_from_folders=True)

    assert labels_of(project, "weather/Sunny/1.jpg") == {"sunny": True, "foggy": False}
    assert labels_of(project, "weather/other/1.jpg") == {"sunny": False, "foggy": False}
    assert labels_of(project, "weather/unsorted/1.jpg") == {}
    assert len(images(project, Image.state == "finished")) == 2
    notes = "\n".join(report.notes)
    assert 'Files in each class: 1 "other", 1 "sunny".' in notes
    assert 'No folder is named "foggy", so that label is 0' in notes
    assert '1 file outside any class folder, in "weather/unsorted"' in notes


def test_the_same_bytes_in_two_class_folders_stay_unlabelled_however_often(project, tmp_path):
    folder = write_named(tmp_path / "set", "sunny/1.jpg", "foggy/1.jpg")
    shutil.copy(folder / "sunny" / "1.jpg", folder / "foggy" / "copy.jpg")
    for _ in range(2):
        report = add_images(project, [folder], labels_from_folders=True)
        assert labels_of(project, "sunny/1.jpg") == {}
        assert any('"foggy/copy.jpg"' in note for note in report.notes)
        with project.read() as session:
            assert session.scalar(select(func.count(ImportedLabel.id))) == 2


def test_known_images_are_labelled_but_not_through_a_file_that_was_refused(project, tmp_path):
    folder = write_named(tmp_path / "set", "sunny/1.jpg", "sunny/2.jpg")
    add_images(project, [folder])
    picture(9).save(folder / "sunny" / "2.jpg")
    add_images(project, [folder], labels_from_folders=True)
    assert labels_of(project, "sunny/1.jpg") == {"sunny": True, "foggy": False}
    assert labels_of(project, "sunny/2.jpg") == {}


def test_folders_that_name_no_attribute_stop_the_import(project, tmp_path):
    folder = write_named(tmp_path / "set", "cats/1.jpg", "dogs/1.jpg")
    with pytest.raises(FivefoldError, match=r'\(sunny, foggy\).*"cats", "dogs"'):
        add_images(project, [folder], labels_from_folders=True)
    assert images(project) == []


def test_a_camera_is_one_group_across_class_folders(project, tmp_path):
    folder = write_named(tmp_path / "set", "sunny/north/1.jpg", "north/foggy/1.jpg")
    add_images(project, [folder], labels_from_folders=True, groups_from_folders=True)
    assert [image.group for image in images(project)] == ["north", "north"]


def test_importing_folders_again_undoes_no_correction(project, tmp_path):
    folder = write_named(tmp_path / "set", "sunny/1.jpg", "sunny/2.jpg")
    add_images(project, [folder], labels_from_folders=True)
    add_labels(project, write_text(tmp_path / "a.csv", "file,sunny,foggy\nsunny/1.jpg,0.8,1"))
    decisions.reopen(project, admin_of(project), [2], [1])
    for _ in range(2):
        report = add_images(project, [folder], labels_from_folders=True)
        assert report.notes[0] == "Added 0 labels. The project already had 2 labels."
        assert report.notes[1].startswith("Left 2 labels unchanged")
    assert labels_of(project, "sunny/1.jpg") == {"sunny": True, "foggy": True}
    assert consensus(project, 1)["sunny"].strength == 0.8
    assert labels_of(project, "sunny/2.jpg") == {"foggy": False}


def test_folders_only_fill_in_what_an_earlier_table_left_open(project, tmp_path):
    folder = write_named(tmp_path / "set", "sunny/1.jpg")
    add_images(project, [folder])
    add_labels(project, write_text(tmp_path / "a.csv", "file,foggy\nsunny/1.jpg,1"))
    add_images(project, [folder], labels_from_folders=True)
    assert labels_of(project, "sunny/1.jpg") == {"sunny": True, "foggy": True}


def test_moving_a_file_corrects_what_its_two_folders_differ_on(project, tmp_path):
    folder = write_named(tmp_path / "set", "sunny/1.jpg")
    add_images(project, [folder], labels_from_folders=True)
    add_labels(project, write_text(tmp_path / "a.csv", "file,foggy\nsunny/1.jpg,1"))
    for old, new in [("sunny", "other"), ("other", "sunny")]:
        (folder / old).rename(folder / new)
        add_images(project, [folder], labels_from_folders=True)
        assert labels_of(project, "sunny/1.jpg") == {"sunny": new == "sunny", "foggy": True}
