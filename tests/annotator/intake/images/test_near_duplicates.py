import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from annotator.intake.images import add_images, pipeline
from annotator.intake.images.near_duplicates import LeaderIndex, miniature, signatures
from annotator.project import catalogue
from db.batches import batches
from tests.support.crowd import image
from tests.support.pictures import picture, write_pictures

PHOTO = picture(1, size=(320, 240))


def of(pictures):
    return signatures([miniature(each) for each in pictures])


def alike(first, second):
    leaders = LeaderIndex()
    apart = leaders.assign([1], of([first])) + leaders.assign([2], of([second]))
    assert LeaderIndex().assign([1, 2], of([first, second])) == apart
    return apart == [None, 1]


def recompressed(photo):
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=30)
    return Image.open(buffer)


def frame(day, minute=0):
    """One camera: fixed land, the day's clouds drifting, and sensor noise."""
    view = Image.new("RGB", (320, 240), (120, 160, 220))
    draw = ImageDraw.Draw(view)
    for x, y in np.random.default_rng(day).integers(0, (260, 110), (5, 2)):
        draw.ellipse((x + minute, y, x + minute + 70, y + 30), fill="white")
    draw.rectangle((0, 160, 320, 240), fill=(40, 70, 40))
    noise = np.random.default_rng([day, minute]).normal(0, 4, (240, 320, 3))
    return Image.fromarray((np.asarray(view) + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    "copy",
    [recompressed(PHOTO), PHOTO.resize((107, 80)), ImageEnhance.Brightness(PHOTO).enhance(1.1)],
    ids=["recompressed", "resized", "brightened"],
)
def test_a_copy_is_a_near_duplicate(copy):
    assert alike(PHOTO, copy)


def test_consecutive_frames_are_near_duplicates_and_other_days_are_not():
    assert alike(frame(day=1), frame(day=1, minute=2))
    assert not any(alike(frame(day=1), frame(day)) for day in range(2, 12))


def test_one_view_by_day_and_at_dusk_is_not_a_near_duplicate():
    assert not alike(PHOTO, ImageEnhance.Brightness(PHOTO).enhance(0.5))


def test_plain_pictures_are_told_apart_by_colour():
    red, green = Image.new("RGB", (9, 9), (200, 50, 50)), Image.new("RGB", (9, 9), (50, 126, 50))
    assert alike(red, recompressed(red))
    assert not alike(red, green)


def test_every_leader_is_found_again_however_the_index_has_grown():
    leaders = LeaderIndex()
    for batch in batches(range(300), 7):
        assert leaders.assign(batch, of(map(picture, batch))) == [None] * len(batch)
    copies = of(recompressed(picture(number)) for number in range(300))
    assert leaders.assign(range(300, 600), copies) == list(range(300))


def test_a_slowly_changing_view_does_not_chain_into_one_set(project, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for step in range(60):
        Image.blend(picture(1), picture(2), step / 59).save(folder / f"{step:02}.png")

    add_images(project, [folder])

    leader = {number: image(project, number).near_duplicate_of for number in range(1, 61)}
    followers = {number: first for number, first in leader.items() if first}
    assert len(followers) > 40
    assert all(0 < number - first < 12 for number, first in followers.items())
    assert all(leader[first] is None for first in followers.values())


def test_a_copy_finds_its_leader_in_an_earlier_batch_or_import(project, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH", 4)
    write_pictures(tmp_path / "photos", 4)
    picture(1).save(tmp_path / "photos" / "copy of 1.png")
    picture(2).save(tmp_path / "photos" / "copy of 2.png")
    picture(2).save(tmp_path / "later.webp")

    report = add_images(project, [tmp_path / "photos"])
    add_images(project, [tmp_path / "later.webp"], link=True)

    sets = [[file for _, file in members] for members in catalogue.near_duplicate_sets(project)]
    assert sets == [["2.jpg", "copy of 2.png", "later.webp"], ["1.jpg", "copy of 1.png"]]
    assert catalogue.count_near_duplicates(project) == (2, 3)
    assert report.notes == ["Near-duplicates among the new images: 2."]
