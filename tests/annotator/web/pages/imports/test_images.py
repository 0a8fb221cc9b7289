import io

from PIL import ExifTags, Image
from playwright.sync_api import expect

from annotator.intake.images import add_images
from annotator.jobs import ledger
from annotator.project import Project, catalogue
from annotator.project.settings import Settings
from db.vocabulary import JobKind
from tests.support import crowd
from tests.support.browser import at_rest, go_to, press, shown_image
from tests.support.pictures import picture, write_named
from tests.support.server import Server
from tests.support.zips import zip_with_raw_names


def open_tab(page, name):
    at_rest(page)
    page.get_by_role("tab", name=name).click()


def test_the_admin_links_class_folders_relinks_them_and_removes_images(
    project, server, visit, tmp_path
):
    pool = write_named(tmp_path / "pool", "sunny/a.jpg", "sunny/b.jpg")  # b.jpg is like 1.jpg
    (pool / "<b>bad.jpg").write_text("not found")
    rated = catalogue.file_names_by_id(project, [crowd.rate(project, 2, sunny=[1, 1])])[2]
    page = visit(server.link("admin", admin=True))
    go_to(page, "Import")
    open_tab(page, "Folder on the server")
    form = page.get_by_role("tabpanel", name="Folder on the server")
    form.get_by_label("Path of a folder").fill(str(pool))
    for text in ("Link to the files", "Labels, groups, prefix", "Folder names are labels"):
        form.get_by_text(text).click()
    press(page, "Add this folder")
    expect(page.get_by_text("Added 2 images. 1 file not imported.")).to_be_visible()
    expect(page.get_by_text(f'"<b>bad.jpg" in {pool} is damaged')).to_be_visible()
    assert crowd.consensus(project, 13)["sunny"].label is True

    moved = pool.rename(tmp_path / "moved")
    open_tab(page, "Linked files")
    press(page, "Check the originals")
    # The check waits while the worker, at low priority, loads the backbone for the new images.
    expect(page.get_by_text("Missing or changed: 2 of 2")).to_be_visible(timeout=120_000)
    page.get_by_text("Their folder has moved", exact=True).click()
    page.get_by_label("It was at").fill(str(pool))
    page.get_by_label("It is now at").fill(str(moved))
    press(page, "Relink")
    expect(page.get_by_text("Relinked 2 images.")).to_be_visible()

    open_tab(page, "Near-duplicates")
    press(page, "Tick all but the best")
    page.get_by_text("Yes, delete 1 image for good").click()
    press(page, "Remove 1 image")
    expect(page.get_by_text("No two images look the same")).to_be_visible()

    open_tab(page, "Remove images")
    page.get_by_label("File names, folders or patterns").fill(f"{rated}\nsunny")
    press(page, "Find these images")
    expect(page.get_by_role("button", name="Remove 3 images")).to_be_disabled()
    page.get_by_text("Yes, delete 3 images for good, with 2 ratings").click()
    press(page, "Remove 3 images")
    expect(page.get_by_text("Removed 3 images.")).to_be_visible()
    assert {image.id for image in crowd.images(project)} == set(range(3, 13))
    assert len(list(moved.glob("sunny/*"))) == 2

    # The refusal of a zip names the field that mends it.
    archive = zip_with_raw_names(tmp_path / "a.zip", "晴天.jpg".encode("gbk"))
    page.reload()
    open_tab(page, "Folder on the server")
    at_rest(page)
    form.get_by_label("Path of a folder").fill(str(archive))
    press(page, "Add this folder")
    expect(page.get_by_text('reads right under "Zip encoding"')).to_be_visible()
    form.get_by_text("Labels, groups, prefix").click()
    form.get_by_role("textbox", name="Zip encoding").fill("gbk")
    press(page, "Add this folder")
    expect(page.get_by_text("Added 1 image.")).to_be_visible()
    assert catalogue.all_file_names(project, [15]) == ["晴天.jpg"]


def test_a_desk_shows_linked_photos_without_their_location_and_never_a_changed_one(visit, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "my home"
    paths = [tmp_path / "1.jpg", tmp_path / "2.jpg"]
    for number, path in enumerate(paths):
        picture(number).save(path, exif=exif)
    with Project.create(tmp_path / "new", ["sunny"], Settings(backbone="fast")) as project:
        add_images(project, paths, link=True)
        changed, good = crowd.image(project, 1), crowd.image(project, 2)
        crowd.rate(project, changed.id, sunny=[1])  # started, so it comes first
        picture(9).save(paths[0])
        # The worker, which would load a backbone, has no part in this.
        with ledger.lock(project, JobKind.FEATURES), Server(project.folder) as server:
            page = visit(server.link("rater"))

            assert shown_image(page) == good.sha256
            for route in ("images", "thumbnails", "full-size"):
                assert page.request.get(f"{server.url}/{route}/{changed.sha256}").status == 404
                content = page.request.get(f"{server.url}/{route}/{good.sha256}").body()
                assert (Image.open(io.BytesIO(content)).size, b"my home" in content) == (
                    (64, 96),
                    False,
                )
