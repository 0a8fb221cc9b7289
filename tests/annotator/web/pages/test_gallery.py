from playwright.sync_api import expect

from annotator.crowd.admin import configure
from annotator.crowd.desk import disputes, gold_and_examples
from annotator.features.extractor import Extractor
from annotator.intake.images import add_images
from db.tables import Image, ImageName
from db.vocabulary import ImageState, ReferenceUse
from tests.support import crowd
from tests.support.browser import at_rest, press
from tests.support.pictures import write_pictures
from tests.support.server import Server

HOSTILE = "<b>x</b> ![](/leak) :red[y]"


def open_gallery(server, visit, query=""):
    page = visit(f"{server.url}/_stcore/health")
    page.request.get(server.link("admin", admin=True))
    page.goto(f"{server.url}/gallery{query}")
    return page


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def test_filters_page_and_ticks_outlast_a_look_at_one_image(project, visit, tmp_path):
    write_pictures(tmp_path / "more", 21, seed=1)
    add_images(project, [tmp_path / "more"], prefix="more")
    Extractor(project).fill()
    crowd.rate(project, 1, sunny=[1] * 5)
    with Server(project.folder) as server:
        page = open_gallery(server, visit)
        choose(page, "State", "In the pool")
        expect(page.get_by_text("32 images")).to_be_visible()
        page.locator(".st-key-gallery-tick-2 label").click()
        expect(page.get_by_text("1 image ticked")).to_be_visible()
        page.get_by_role("button", name="Page 2").click()
        page.get_by_role("link", name="Open image 33").click()
        expect(page.get_by_text("Nothing has happened to this image yet")).to_be_in_viewport()
        page.get_by_role("link", name="Back to the gallery").click()

        expect(page.locator(".ff-tile")).to_have_count(2)
        press(page, "Tick this page")
        expect(page.get_by_text("3 images ticked")).to_be_visible()
        choose(page, "Action", "Set aside")
        sure = page.get_by_text("Yes, also the 1 not on this page")
        expect(sure).to_be_visible()
        expect(page.get_by_role("button", name="Apply")).to_be_disabled()
        sure.click()
        press(page, "Apply")
        expect(page.get_by_text("Set aside 3 images.")).to_be_in_viewport()
        unusable = crowd.images(project, Image.state == ImageState.UNUSABLE)
        assert {image.id for image in unusable} == {2, 32, 33}

        press(page, "Tick this page")
        expect(page.get_by_text("29 images ticked")).to_be_visible()
        press(page, "Clear the filters")
        expect(page.get_by_text("33 images")).to_be_visible()
        expect(page.get_by_text("images ticked")).to_be_hidden()


def test_a_link_opens_an_image_to_correct_and_make_gold_and_text_stays_text(project, server, visit):
    configure.edit_attributes(project, crowd.by_id(project, foggy=(HOSTILE, "")))
    team = crowd.team(project, 5, prefix=HOSTILE)
    crowd.rate(project, 1, team, sunny=[0.8] * 5)
    disputes.comment(project, team[0], 1, HOSTILE)
    with project.write() as session:
        session.add(ImageName(file=f"0 {HOSTILE}", image_id=1))

    page = open_gallery(server, visit, "?image=1")
    expect(page.get_by_role("heading", name=f"0 {HOSTILE}")).to_be_visible()
    expect(page.get_by_text(f"{HOSTILE} 1 commented: {HOSTILE}")).to_be_visible()
    page.get_by_role("button", name="Yes").last.click()
    expect(page.get_by_text(f"Decided {HOSTILE}: yes.", exact=True)).to_be_visible()

    at_rest(page)
    page.get_by_text("Make it gold or an example").click()
    press(page, "Save")  # the mean of 0 is not offered for what is now a yes
    expect(page.get_by_text("Give every attribute a strength.")).to_be_visible()
    page.get_by_label("Strength of attribute 2").fill("7")
    press(page, "Save")
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    at_rest(other_tab)
    other_tab.get_by_text("Make it gold or an example").click()
    other_tab.get_by_label("Strength of attribute 2").fill("0.6")
    press(other_tab, "Save")
    expect(other_tab.get_by_text("The image is now gold.")).to_be_visible()
    page.get_by_label("Strength of attribute 2").fill("0.75")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text('is now "0.6"')
    press(page, "Save mine")
    expect(page.get_by_text("The image is now gold.")).to_be_visible()
    with project.read() as session:
        [gold] = gold_and_examples.load_references(session, ReferenceUse.GOLD)
    assert gold.strengths == {1: 0.8, 2: 0.75}

    page.get_by_role("link", name="Back to the gallery").click()
    expect(page.locator(".ff-tile").first).to_have_text(f"Gold0 {HOSTILE}Finished sunny {HOSTILE}")
    fetched = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert [url for url in fetched if "leak" in url] == []
