import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing
from annotator.crowd.queue import rounds
from annotator.images import linked
from annotator.images.image_files import open_display, read_display, read_original
from annotator.intake.images import ImageReport, add_images, link_check, pipeline, sources
from annotator.intake.images.link_check import check_originals, relink
from annotator.project import Project
from tests.support.crowd import admin_of, image, team
from tests.support.pictures import picture, write_pictures


@pytest.fixture
def pool(project, tmp_path):
    """A linked folder with 1.jpg to 4.jpg, whose images have those ids."""
    folder = write_pictures(tmp_path / "pool", 4)[0].parent
    assert add_images(project, [folder], link=True) == ImageReport(added=4)
    return folder


def original(project, image_id):
    return read_original(project, image(project, image_id).sha256, ".jpg")


def faults(project):
    with project.read() as session:
        return {lost.file: lost.fault for lost in linked.list_lost(session, None, 10)}


def own_files(project):
    return list(project.folder.glob("*/??/*"))


def change_unnoticeably(path):
    """Other bytes, with the same size and time."""
    before = path.stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_linked_image_is_the_same_as_a_copied_one_and_takes_no_disk(project, pool, tmp_path):
    sha256 = image(project, 2).sha256
    with Project.create(tmp_path / "other", ["sunny"]) as other:
        add_images(other, [pool])
        with open_display(other, sha256) as copied, open_display(project, sha256) as seen:
            assert seen.tobytes() == copied.tobytes()
    assert original(project, 2) == (pool / "2.jpg").read_bytes()
    assert (image(project, 2).width, own_files(project)) == (96, [])


def test_the_display_copy_that_raters_ask_for_at_once_is_kept(project, pool):
    sha256 = image(project, 1).sha256
    with ThreadPoolExecutor(8) as threads:
        [served] = set(threads.map(lambda _: read_display(project, sha256), range(8)))
    assert [path.read_bytes() for path in own_files(project)] == [served]


def test_a_deleted_display_copy_is_made_again_from_the_projects_original(project, tmp_path):
    add_images(project, write_pictures(tmp_path / "photos", 1))
    sha256 = image(project, 1).sha256
    before = read_display(project, sha256)
    shutil.rmtree(project.folder / "display")
    assert read_display(project, sha256) == before


@pytest.mark.parametrize(
    ("harm", "fault"),
    [(os.remove, "missing"), (picture(9).save, "changed"), (change_unnoticeably, "changed")],
)
def test_a_lost_original_is_never_used_and_is_on_record_until_it_is_back(
    project, pool, harm, fault
):
    content, sha256 = original(project, 1), image(project, 1).sha256
    harm(pool / "1.jpg")
    for reach in (open_display, read_display, lambda *both: read_original(*both, ".jpg")):
        with pytest.raises(OSError, match=rf"1\.jpg .*{fault}") as caught:
            reach(project, sha256)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert len(check_originals(project).problems) == 1
    assert (faults(project), image(project, 1).state) == ({"1.jpg": fault}, "pool")
    with project.read() as session:
        assert "1 image" in linked.lost_notice(session)

    (pool / "1.jpg").write_bytes(content)
    assert (original(project, 1), faults(project)) == (content, {})


def test_an_image_that_a_desk_cannot_show_leaves_every_hand_until_it_is_found(project, pool):
    first, second = team(project, 2)
    lost = dealing.deal(project, first).images[0].id
    assert dealing.deal(project, second).images[0].id == lost
    away = (pool / f"{lost}.jpg").rename(pool.with_name("away"))
    check_originals(project)

    linked.set_aside_if_held(project, lost, first)

    for rater in (first, second):
        assert {card.id for card in dealing.deal(project, rater).images} == {1, 2, 3, 4} - {lost}
    away.rename(pool / f"{lost}.jpg")
    assert check_originals(project).summary == "4 of 4 linked originals in place."
    assert image(project, lost).state == "open"


def test_a_lost_original_comes_last_whatever_the_selector_says(project, pool):
    configure.change_settings(project, round_size=3, hold_out_share=0)
    (pool / "1.jpg").unlink()
    check_originals(project)
    with project.write() as session:
        rounds.open_round(session, [rounds.ImageToOpen(1, "addl")])
    assert [image(project, n).state for n in range(1, 5)] == ["pool", "open", "open", "open"]
    with project.write() as session:
        assert rounds.open_next_pick(session)
    assert image(project, 1).state == "open"


def test_finding_an_original_does_not_undo_the_admins_own_ruling(project, pool):
    [rater] = team(project, 1)
    lost = dealing.deal(project, rater).images[0].id
    linked.set_aside_if_held(project, lost, rater)
    decisions.set_aside(project, admin_of(project), [lost])
    relink(project, pool, pool.rename(pool.with_name("moved")))
    assert image(project, lost).state == "unusable"


def test_the_next_import_reports_what_is_lost_and_follows_what_was_renamed(project, pool):
    (pool / "1.jpg").unlink()
    picture(9).save(pool / "2.jpg")
    (pool / "3.jpg").rename(pool / "three.jpg")

    report = add_images(project, [pool], link=True)

    assert faults(project) == {"1.jpg": "missing", "2.jpg": "changed"}
    assert f'The original of "1.jpg", {pool / "1.jpg"}, is missing.' in report.problems
    assert original(project, 3) == (pool / "three.jpg").read_bytes()


def test_a_moved_folder_is_relinked_without_being_read(project, pool, monkeypatch):
    moved = pool.rename(pool.with_name("pool 2"))
    with monkeypatch.context() as patch:
        patch.setattr(link_check, "BATCH", 3)
        patch.setattr(linked, "read", pytest.fail)
        patch.setattr(sources.ImageSource, "read", pytest.fail)
        assert check_originals(project).summary.startswith("0 of 4 linked originals in place.")
        report = relink(project, pool, moved)
        assert add_images(project, [moved], link=True) == ImageReport(known=4)
    assert report.summary == "Relinked 4 images. 4 of 4 linked originals in place."
    assert original(project, 4) == (moved / "4.jpg").read_bytes()
    with pytest.raises(FivefoldError, match=r"No original is linked below .*look like"):
        relink(project, pool, moved)


def test_relinking_to_the_wrong_folder_changes_nothing(project, pool, tmp_path):
    write_pictures(tmp_path / "wrong", 4, seed=1)
    assert relink(project, pool, tmp_path / "wrong").summary.startswith("Relinked 0 images. 4 of 4")
    assert original(project, 1) == (pool / "1.jpg").read_bytes()


def test_linking_a_moved_folder_again_follows_it_but_a_second_copy_is_not(project, pool):
    spare = shutil.copytree(pool, pool.with_name("spare"))
    assert add_images(project, [spare], link=True) == ImageReport(known=4)
    shutil.rmtree(pool)
    report = add_images(project, [spare], link=True)
    assert report.notes == ["Found the originals of 4 linked images."]
    assert original(project, 1) == (spare / "1.jpg").read_bytes()


def test_an_import_that_copies_takes_in_a_lost_original(project, pool, tmp_path):
    content, rescued = original(project, 1), (pool / "1.jpg").rename(tmp_path / "1.jpg")
    check_originals(project)
    add_images(project, [rescued])
    rescued.unlink()
    assert (original(project, 1), len(own_files(project))) == (content, 2)
    assert check_originals(project).summary == "3 of 3 linked originals in place."


@pytest.mark.parametrize("batch", [1, 100])
def test_a_linked_folder_that_is_added_without_link_is_copied_in(project, pool, monkeypatch, batch):
    monkeypatch.setattr(pipeline, "BATCH", batch)
    contents = [original(project, n) for n in range(1, 5)]
    shutil.copy(pool / "4.jpg", pool / "5.jpg")
    report = add_images(project, [pool])
    assert report == ImageReport(aliases=1, known=4, copied_in=4)
    assert "Copied in 4 images that had only been linked." in report.summary
    monkeypatch.setattr(sources.ImageSource, "read", pytest.fail)
    assert add_images(project, [pool]) == ImageReport(known=5)
    shutil.rmtree(pool)
    assert [original(project, n) for n in range(1, 5)] == contents
    assert (check_originals(project).problems, len(own_files(project))) == ([], 8)


def test_linked_images_need_room_to_be_copied_in(project, pool, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(FivefoldError, match="0 MB free"):
        add_images(project, [pool])
    assert own_files(project) == []


def test_a_zip_cannot_be_linked(project, pool):
    archive = pool.parent / shutil.make_archive(pool, "zip", pool)
    with pytest.raises(FivefoldError, match="cannot be linked"):
        add_images(project, [archive], link=True)
