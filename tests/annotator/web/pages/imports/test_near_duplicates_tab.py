from playwright.sync_api import expect

from annotator.intake.images import add_images
from annotator.project import Project, catalogue
from tests.support import crowd
from tests.support.browser import at_rest, phone_beside, press, tap
from tests.support.pictures import picture
from tests.support.server import WITHOUT_WORKER, Server


def test_a_new_project_keeps_its_best_copies_whatever_two_tabs_have_ticked(visit, tmp_path):
    for number in range(2):
        picture(number).save(tmp_path / f"{number}-a-thumbnail.jpg")
        picture(number, size=(960, 640)).save(tmp_path / f"{number}-photo.jpg")
    project = Project.create(tmp_path / "new", None)
    with project, Server(project.folder, WITHOUT_WORKER) as server:
        laptop = visit(server.printed_link())
        laptop.get_by_label("Raters per image").fill("0")
        press(laptop, "Create the project")
        expect(laptop.get_by_role("alert")).to_contain_text("a whole number from 2 to 100")
        laptop.get_by_label("Raters per image").fill("3")
        press(laptop, "Create the project")
        expect(laptop.get_by_text("Each image needs 3")).to_be_visible()
        expect(laptop.get_by_role("dialog")).to_have_count(0)

        add_images(project, sorted(tmp_path.glob("*.jpg")))
        laptop.goto(f"{server.url}/import")
        phone = phone_beside(visit, laptop)
        for page in (laptop, phone):
            page.get_by_role("tab", name="Near-duplicates").click()
            expect(page.get_by_text("960 × 640 · best")).to_have_count(2)
        press(laptop, "Tick all but the best")
        laptop.get_by_text("Yes, delete 2 images for good").click()

        at_rest(phone)
        phone.get_by_text("Remove", exact=True).first.tap()  # the first photo
        phone.get_by_text("Yes, delete 1 image for good").tap()
        tap(phone, "Remove 1 image")
        expect(phone.get_by_text("Removed 1 image.")).to_be_visible()

        press(laptop, "Remove 2 images")  # one of them is now the last of its set
        laptop.get_by_text("Yes, delete 1 image for good").click()
        press(laptop, "Remove 1 image")
        expect(laptop.get_by_text("No two images look the same")).to_be_visible()
        left = catalogue.all_file_names(project, [image.id for image in crowd.images(project)])
        assert left == ["0-a-thumbnail.jpg", "1-photo.jpg"]
