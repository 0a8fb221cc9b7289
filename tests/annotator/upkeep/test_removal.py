import shutil

import pytest
from sqlalchemy import func, select

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import decisions
from annotator.crowd.desk import dealing, gold_and_examples, ratings
from annotator.crowd.queue.groups import load_groups
from annotator.exports import packing
from annotator.exports.exporter import Format, export
from annotator.intake.images import ImageReport, add_images, best_copies, storage
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from annotator.project import catalogue
from annotator.project.locks import Lock
from annotator.upkeep import removal
from annotator.upkeep.removal import find_named, remove_images
from db.tables import Image, ImageName, Strength
from db.vocabulary import ReferenceUse
from tests.support import crowd
from tests.support.pictures import picture, write_named, write_pictures
from tests.support.tables import write_text


@pytest.fixture
def photos(project, tmp_path):
    """An imported folder with 1.jpg, 2.jpg and 3.jpg, whose images have those ids."""
    folder = write_pictures(tmp_path / "photos", 3)[0].parent
    add_images(project, [folder])
    return folder


def names(project):
    with project.read() as session:
        return dict(session.execute(select(ImageName.file, ImageName.image_id)).all())


def files_of(project, sha256):
    return list(project.folder.rglob(f"{sha256}*"))


def test_an_image_goes_with_its_files_and_its_record_and_the_others_keep_theirs(project, photos):
    add_images(project, [photos / "1.jpg"], prefix="again")
    admin, [rater], gone = crowd.admin_of(project), crowd.team(project, 1), crowd.image(project, 1)
    dealing.deal(project, rater)
    for image_id in (1, 2):
        crowd.rate(project, image_id, sunny=[1] * 5)
    gold_and_examples.set_reference(
        project, admin, 1, ReferenceUse.GOLD, crowd.everything(project, 1)
    )

    assert remove_images(project, [1], with_ratings=True) == "Removed 1 image."

    assert names(project) == {"2.jpg": 2, "3.jpg": 3}
    assert files_of(project, gone.sha256) == []
    assert len(files_of(project, crowd.image(project, 2).sha256)) == 2
    assert crowd.consensus(project, 2)["sunny"].raters == 5
    with project.read() as session:
        assert session.scalar(select(func.count()).select_from(Strength)) == 5 * 2
    with pytest.raises(FivefoldError, match="not handed to you"):
        ratings.rate(project, rater, 1, crowd.everything(project, 1))
    assert [card.id for card in dealing.deal(project, rater).images] == [3]


def test_ratings_and_decisions_are_not_deleted_unless_that_is_confirmed(project, photos):
    crowd.rate(project, 1, sunny=[1, 0])
    decisions.decide(project, crowd.admin_of(project), 2, crowd.by_id(project, sunny=True))
    with pytest.raises(FivefoldError, match="2 ratings and an admin's decisions on 1 image"):
        remove_images(project, [1, 2, 3])
    assert len(names(project)) == 3


def test_a_rating_that_arrives_during_a_removal_stops_it(project, photos):
    with pytest.raises(FivefoldError, match="1 rating"):
        remove_images(project, [1], progress=lambda *_: crowd.rate(project, 1, sunny=[1]))
    assert len(names(project)) == 3


def test_a_removed_image_stays_out_under_any_name_until_it_is_restored(project, photos):
    remove_images(project, [3])
    shutil.copy(photos / "3.jpg", photos / "renamed.jpg")
    report = add_images(project, [photos])
    assert report == ImageReport(known=2, removed=2)
    assert "2 files passed over as removed earlier" in report.summary

    assert add_images(project, [photos], restore_removed=True).added == 1
    assert add_images(project, [photos]) == ImageReport(known=4)


def test_its_name_is_free_again_but_its_id_is_not(project, photos):
    remove_images(project, [3])
    picture(9).save(photos / "3.jpg")
    assert add_images(project, [photos]) == ImageReport(added=1, known=2)
    assert names(project)["3.jpg"] == 4


def test_a_linked_original_is_left_alone(project, tmp_path):
    [path] = write_pictures(tmp_path / "pool", 1)
    content = path.read_bytes()
    add_images(project, [path.parent], link=True)
    remove_images(project, [1])
    assert (names(project), path.read_bytes()) == ({}, content)


@pytest.mark.parametrize("batch", [1, 100])
def test_the_rest_of_a_set_of_near_duplicates_stays_one_group(
    project, tmp_path, monkeypatch, batch
):
    for quality in (60, 70, 80, 90):
        picture(1).save(tmp_path / f"{quality}.jpg", quality=quality)
    add_images(project, [tmp_path])
    monkeypatch.setattr(removal, "IMAGES_PER_TRANSACTION", batch)
    remove_images(project, [1, 2])
    with project.read() as session:
        assert load_groups(session) == {3: 3, 4: 3}
    assert best_copies.lesser_copies(project) == {4}


def test_files_that_a_crash_left_go_with_the_next_removal(project, photos, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    first = crowd.image(project, 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(storage, "discard", crash)
        remove_images(project, [1])
    remove_images(project, [2])
    assert files_of(project, first.sha256) == []


def test_nothing_is_removed_from_under_an_import_a_retrain_or_a_zip(project, photos):
    for lock in (Lock.IMAGES, Lock.RETRAIN_JOB, Lock.PACKING):
        with project.lock(lock), pytest.raises(FivefoldError, match="Try again afterwards"):
            remove_images(project, [1])
    assert len(crowd.images(project, Image.id == 1)) == 1


def test_images_are_found_by_name_folder_or_pattern(project, tmp_path):
    files = "a/1.jpg", "a/b/2.png", "a_/3.jpg", "ab/[4].jpg", "caf\xe9.jpg"
    add_images(project, [write_named(tmp_path / "all", *files)])

    def found(*typed):
        return catalogue.all_file_names(project, find_named(project, typed))

    assert found("a") == found("a/") == found("a\\*") == ["a/1.jpg", "a/b/2.png"]
    assert found("*.png", "cafe\u0301.jpg") == ["a/b/2.png", "caf\xe9.jpg"]
    assert found("a_") == ["a_/3.jpg"]
    assert found("ab/[?].jpg") == ["ab/[4].jpg"]
    for nothing in ("A", "1.jpg", "", ".", "/"):
        with pytest.raises(FivefoldError, match=r'no image or folder .* like "a/1.jpg"'):
            found("a", nothing)


@pytest.mark.parametrize("typed", ["https://a/1.jpg", "./b\\1.jpg", "/"])
def test_a_name_that_is_not_found_is_quoted_as_it_was_typed(project, photos, typed):
    with pytest.raises(FivefoldError) as refusal:
        find_named(project, [typed])
    assert f'no image or folder "{typed}".' in str(refusal.value)


@pytest.mark.parametrize("cell", ["1.jpg", "1"])
def test_rows_about_a_removed_image_are_passed_over_and_reach_no_namesake(
    project, photos, tmp_path, cell
):
    add_images(project, write_pictures(tmp_path / "more", 1, seed=1), prefix="batch2")
    crowd.rate(project, 1, sunny=[1])
    export(project, Format.RATINGS, tmp_path / "ratings.csv")
    remove_images(project, [1, 2], with_ratings=True)
    table = write_text(tmp_path / "labels.csv", f"file,sunny\n{cell},1\n2.jpg,1\n3.jpg,1")

    report = add_ratings(project, tmp_path / "ratings.csv")
    assert (report.added, report.notes) == (0, ["Passed over 1 row about removed images."])
    if cell == "1":
        with pytest.raises(FivefoldError, match=r"could be any of .*, removed images included"):
            add_labels(project, table)
    else:
        report = add_labels(project, table)
        assert (report.added, report.notes[0]) == (1, "Passed over 2 rows about removed images.")
    assert crowd.consensus(project, 4) == {}


def test_a_removed_name_follows_the_files_that_come_later(project, photos, tmp_path):
    remove_images(project, [1, 2, 3])
    (photos / "1.jpg").rename(photos / "passed over.jpg")
    picture(9).save(photos / "2.jpg")
    add_images(project, [photos])
    add_images(project, [photos / "3.jpg"], prefix="back", restore_removed=True)
    table = write_text(tmp_path / "labels.csv", "file,sunny\npassed over.jpg,1\n2.jpg,1\n3.jpg,0")
    assert "1 row about removed images" in add_labels(project, table).notes[0]
    labels = {f: crowd.consensus(project, i)["sunny"].label for f, i in names(project).items()}
    assert labels == {"2.jpg": True, "back/3.jpg": False}
    assert remove_images(project, names(project).values()) == "Removed 2 images."


def test_nothing_is_removed_from_under_a_table_import(project, photos, tmp_path):
    def try_to_remove(*_):
        with pytest.raises(FivefoldError, match="Try again afterwards"):
            remove_images(project, [1])

    table = write_text(tmp_path / "labels.csv", "file,sunny\n1.jpg,1")
    assert add_labels(project, table, progress=try_to_remove).added == 1


def test_a_zip_that_was_packed_does_not_keep_a_removed_image(project, photos):
    crowd.rate(project, 1, sunny=[1] * 5)
    export(project, Format.HUGGINGFACE, packing.zip_path(project))
    remove_images(project, [1], with_ratings=True)
    assert (packing.packed_zip(project), list(project.folder.rglob("*.zip"))) == (None, [])
