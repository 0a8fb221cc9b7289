import shutil

import pytest
from PIL import ExifTags, Image

from annotator.base.errors import FivefoldError
from annotator.images.image_files import open_display
from annotator.intake.images import add_images
from annotator.intake.images.for_prediction import read_pictures
from tests.support.crowd import image
from tests.support.pictures import picture, write_pictures


def test_a_picture_has_the_very_pixels_that_the_model_sees_after_an_import(project, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture(1).convert("L").save(tmp_path / "turned.png", exif=exif)
    add_images(project, [tmp_path / "turned.png"])

    [(file, sha256, seen)] = read_pictures([tmp_path / "turned.png"], pytest.fail)

    assert (file, seen.mode, seen.size) == ("turned.png", "RGB", (64, 96))
    assert sha256 == image(project, 1).sha256
    with open_display(project, sha256) as imported:
        assert seen.tobytes() == imported.tobytes()


def test_bad_files_and_repeated_names_are_reported_and_the_rest_are_read(tmp_path):
    [_, second] = write_pictures(tmp_path / "photos", 2)
    write_pictures(tmp_path / "more" / "below", 1)
    archive = shutil.make_archive(tmp_path / "more", "zip", tmp_path / "more")
    (tmp_path / "photos" / "cut.jpg").write_bytes(second.read_bytes()[:-300])
    (tmp_path / "photos" / "empty.jpg").touch()
    problems = []

    pictures = read_pictures([tmp_path / "photos", tmp_path / archive, second], problems.append)

    assert [read.file for read in pictures] == ["1.jpg", "2.jpg", "below/1.jpg"]
    causes = ["is empty", "is damaged", "has the name of an earlier file"]
    assert [cause in line for cause, line in zip(causes, problems, strict=True)] == [True] * 3


def test_a_folder_without_images_is_an_error(tmp_path):
    with pytest.raises(FivefoldError, match="There is no JPEG"):
        list(read_pictures([tmp_path], pytest.fail))
