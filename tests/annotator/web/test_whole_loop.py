import hashlib
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from annotator.project import Project
from db.tables import Image
from tests.support.browser import all_saved, go_to, press, rate, shown_image, start
from tests.support.crowd import images
from tests.support.pictures import write_pictures
from tests.support.server import FIVEFOLD, Server


def test_a_team_takes_a_zip_of_photos_to_a_labelled_csv(visit, tmp_path):
    pictures = write_pictures(tmp_path / "photos", 40)
    file_of = {hashlib.sha256(path.read_bytes()).hexdigest(): path.name for path in pictures}
    (tmp_path / "photos" / "broken.jpg").write_bytes(b"not an image")
    archive = shutil.make_archive(tmp_path / "photos", "zip", tmp_path / "photos")

    with Server(tmp_path / "new") as server:
        admin = visit(server.printed_link())
        admin.get_by_label("Attributes, one per line").fill("sunny\nfoggy")
        press(admin, "Create the project")

        go_to(admin, "Settings")
        admin.get_by_role("tab", name="Rounds and model").click()
        admin.get_by_label("Images per round").fill("5")
        admin.get_by_text("fast", exact=True).click()
        press(admin, "Save")
        expect(admin.get_by_text("Saved.")).to_be_visible()

        go_to(admin, "Overview")
        press(admin, "Add images")
        admin.locator("input[type=file]").first.set_input_files(archive)
        expect(admin.get_by_text("photos.zip")).to_be_visible()
        press(admin, "Add the uploaded images")
        expect(admin.get_by_text("The project has 40 images")).to_be_visible()
        expect(admin.get_by_text('"broken.jpg" in photos.zip')).to_be_visible()

        go_to(admin, "People")
        expect(admin.get_by_text("Links work only on this machine")).to_be_visible()
        admin.get_by_label("Names of the people").fill("\n".join(f"rater {n}" for n in range(5)))
        press(admin, "Make personal links")
        links = admin.get_by_text(f"{server.url}/join/")
        expect(links).to_have_count(5)

        # One key per attribute: tenths for sunny, then for foggy. The first image splits the team.
        answers = [
            ["10", "10", "90", "90", "90"],
            ["30", "40", "70", "70", "40"],
            ["11", "21", "11", "01", "11"],
            ["0f", "0f", "09", "09", "07"],
            ["88"] * 5,
        ]
        raters, served = [], []
        for seat, link in enumerate(links.all_inner_texts()):
            raters.append(start(visit(link)))
            served.append([rate(raters[-1], row[seat]) for row in answers])
            all_saved(raters[-1])
        assert served == [served[0]] * 5

        for seat, page in enumerate(raters):
            go_to(page, "Discuss")
            expect(page.locator(".dot")).to_have_count(5)
            assert shown_image(page) == served[0][0]
            if seat < 2:
                page.keyboard.type("7c")
                page.keyboard.type(f"<b>Shadows</b> {seat}")
            else:
                expect(page.locator(".comments")).to_contain_text("<b>Shadows</b> 1")
            page.keyboard.press("Enter")
            expect(page.get_by_text("No discussion is waiting")).to_be_visible()

        go_to(admin, "Model")
        press(admin, "Retrain and choose the next images")
        expect(admin.get_by_text("It runs in the background")).to_be_visible()
        expect(admin.get_by_text("Round 2 is open")).to_be_visible(timeout=180_000)
        expect(admin.get_by_text("Macro-F1", exact=True)).to_be_visible()
        expect(admin.get_by_text("Chosen by ADDL")).to_have_count(4)

        with Project.open(server.folder) as project:
            second_round = [row.sha256 for row in images(project, Image.round == 2)]
            in_hand = {row.sha256 for row in images(project, Image.round == 1)} - set(served[0])
        go_to(raters[0], "Rate")
        following = [rate(raters[0], "00") for _ in range(len(in_hand) + 5)]
        assert following[-5:] == second_round

        go_to(admin, "Export")
        with admin.expect_download() as download:
            admin.get_by_role("link", name="Download dataset.csv").click()
        dataset = pd.read_csv(download.value.path(), index_col="file")

    rows = dataset.loc[[file_of[sha256] for sha256 in served[0]]]
    assert len(dataset) == 5
    assert rows["sunny"].tolist() == [1, 1, 0, 0, 1]
    assert rows["sunny_strength"].tolist() == [0.82, 0.5, 0.1, 0, 0.8]
    assert rows["sunny_variance"].tolist() == pytest.approx([0.012, 0.035, 0.005, 0, 0])
    assert rows["foggy"].tolist() == [0, 0, 0, 1, 1]
    assert rows["foggy_strength"].tolist() == [0, 0, 0.1, 0.9, 0.8]
    assert rows["other"].tolist() == [0, 0, 1, 0, 0]
    assert rows["raters"].tolist() == [5] * 5
    assert rows["source"].tolist() == ["discussion"] + ["crowd"] * 4
    assert rows["split"].tolist() == ["train"] * 4 + ["test"]


def test_one_person_tries_everything_in_the_demo(visit, tmp_path):
    command = [*FIVEFOLD, "demo", "--port"]
    with Server(tmp_path / "real", command, cwd=tmp_path) as server:
        page = visit(server.printed_link())
        expect(page.get_by_text("four colleagues are simulated")).to_be_visible()
        expect(page.get_by_text("20 images to go until round 1 is done")).to_be_visible()
        go_to(page, "Rate")
        rate(start(page), "5z")
        page.get_by_role("link", name="1 to discuss").first.click()
        expect(page.locator(".comments li", has_text="(simulated)")).to_have_count(4)
        shown_image(page)
        page.keyboard.press("Enter")
        expect(page.get_by_text("No discussion is waiting")).to_be_visible()
        go_to(page, "Model")
        press(page, "Retrain and choose the next images")
        expect(page.get_by_text("Round 2 is open")).to_be_visible(timeout=180_000)
        expect(page.get_by_text("Macro-F1", exact=True)).to_be_visible()
    assert not server.folder.exists()  # the demo keeps away from $FIVEFOLD_PROJECT
