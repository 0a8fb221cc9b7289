import io

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image as Picture
from playwright.sync_api import expect
from sqlalchemy import select

from annotator.crowd.admin import configure
from annotator.crowd.desk import gold_and_examples, onboarding, stuck
from annotator.crowd.people import accounts, studies
from annotator.intake.images import add_images
from db.tables import Event
from db.vocabulary import ReferenceUse
from tests.support import crowd
from tests.support.browser import LAPTOP, PHONE, all_saved, press, rate, shown_image, start
from tests.support.crowd import stored
from tests.support.server import eventually


def test_nothing_is_saved_until_every_attribute_has_a_strength(project, server, visit):
    page = visit(server.link("rater"))
    first = shown_image(page)
    page.keyboard.type("8\n")
    expect(page.locator(".scale.missing")).to_contain_text("foggy")
    assert rate(page, "f") == first
    expect(page.get_by_role("slider", name="sunny")).to_have_attribute(
        "aria-valuetext", "not rated"
    )
    second = shown_image(page)
    page.keyboard.type("3")
    for key in ("ArrowUp", "ArrowRight"):
        page.keyboard.press(key)
    rate(page, "z")
    all_saved(page)
    assert stored(project) == [("rater", first, [0.8, 1]), ("rater", second, [0.35, 0])]


def test_held_keys_and_double_clicks_answer_once(project, server, visit):
    page = visit(server.link("rater"))
    first = shown_image(page)
    page.keyboard.type("55")
    for key in ["Enter"] * 10 + ["s"] * 10:
        page.keyboard.down(key)  # all but the first of each are repeats
    page.keyboard.up("s")
    all_saved(page)
    shown_image(page)
    page.get_by_role("button", name="Skip").dblclick()
    all_saved(page)
    assert stored(project) == [("rater", first, [0.5, 0.5])]
    with project.read() as session:
        assert len(session.execute(select(Event).filter_by(kind="skipped")).all()) == 2


def test_going_back_changes_the_answer_and_keeps_the_history_and_the_draft(project, server, visit):
    page = visit(server.link("rater"))
    first, second = rate(page, "11"), shown_image(page)
    page.keyboard.type("4b")
    expect(page.locator(".readout")).to_have_text(["0.1", "0.1"])
    assert rate(page, "9") == first
    assert shown_image(page) == second
    expect(page.locator(".readout")).to_have_text(["0.4", "–"])
    all_saved(page)
    assert stored(project) == [("rater", first, [0.1, 0.1]), ("rater", first, [0.9, 0.1])]
    expect(page.locator("footer .progress")).to_have_text("1 rated")


def test_a_phone_rates_by_touch_without_scrolling(project, server, visit):
    page = visit(server.link("rater"), viewport=PHONE, has_touch=True, is_mobile=True)
    first = shown_image(page)
    rail = page.locator(".rail").first.bounding_box()
    page.touchscreen.tap(rail["x"] + 0.75 * rail["width"], rail["y"])
    for label in ("Rest to 0", "Save"):
        expect(page.get_by_role("button", name=label)).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name=label).tap()
    assert eventually(lambda: stored(project)) == [("rater", first, [0.75, 0])]


def test_a_phone_shows_whole_names_and_closes_its_menu_after_a_choice(project, server, visit):
    for name in ("mountains", "a very long name of many words"):
        configure.add_attribute(project, name)
    page = visit(server.link("rater"), viewport=PHONE, has_touch=True, is_mobile=True)
    shown_image(page)
    cut = page.locator(".name").evaluate_all("all => all.map(e => e.scrollWidth > e.clientWidth)")
    assert cut == [False] * 4
    page.get_by_test_id("stExpandSidebarButton").tap()
    page.get_by_role("link", name="Discuss").tap()
    expect(page.get_by_text("No discussion is waiting")).to_be_visible()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")


def test_an_unusable_image_is_reported_with_a_reason(project, server, visit):
    page = visit(server.link("rater"))
    shown_image(page)
    page.keyboard.type("u2")
    all_saved(page)
    shown_image(page)
    expect(page.locator(".readout")).to_have_text(["–", "–"])  # the 2 was the dialog's
    press(page, "Unusable")
    page.get_by_label("Another reason").fill("A screenshot, 5 of them")
    page.keyboard.press("Enter")
    eventually(lambda: len(stuck.reported_images(project)) == 2)
    assert sorted(item.reasons for item in stuck.reported_images(project)) == [
        ["A screenshot, 5 of them"],
        ["Too dark, blurred or small to judge"],
    ]


def test_a_key_that_follows_a_dialog_within_the_same_frame_reaches_the_desk(server, visit):
    page = visit(server.link("rater"))
    shown_image(page)
    page.keyboard.press("u")
    page.get_by_label("Another reason").evaluate("""field => {
        const press = { key: "2", bubbles: true, composed: true };
        field.closest("dialog").close();
        field.dispatchEvent(new KeyboardEvent("keydown", press));
    }""")
    expect(page.locator(".readout")).to_have_text(["0.2", "–"])


def test_zoom_reaches_the_originals_pixels_and_never_its_metadata(project, server, visit, tmp_path):
    exif = Picture.Exif()
    exif.get_ifd(0x8825)[1] = "N"  # GPS
    Picture.effect_noise((3000, 2000), 40).save(tmp_path / "large.jpg", exif=exif)
    add_images(project, [tmp_path / "large.jpg"])
    crowd.rate(project, 13, sunny=[1])  # started, so it comes first
    page = visit(server.link("rater"), has_touch=True)
    sha256, picture = shown_image(page), page.locator(".viewer img")
    fitted = picture.bounding_box()["width"]

    page.keyboard.press("v")
    expect(picture).to_have_js_property("naturalWidth", 3000)
    assert picture.bounding_box()["width"] == pytest.approx(3000, abs=3)
    assert not Picture.open(
        io.BytesIO(page.request.get(f"{server.url}/full-size/{sha256}").body())
    ).getexif()
    left = picture.bounding_box()["x"]
    page.keyboard.press("Shift+ArrowRight")
    assert picture.bounding_box()["x"] < left
    page.keyboard.press("v")

    touch = page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", 50), ("touchMove", 75), ("touchMove", 100)]:
        fingers = [{"id": n, "x": 450 + side * spread, "y": 400} for n, side in enumerate((-1, 1))]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    eventually(lambda: picture.bounding_box()["width"] == pytest.approx(2 * fitted, abs=3))


def test_a_first_visit_asks_for_consent_shows_the_guide_and_offers_practice(project, server, visit):
    admin = crowd.admin_of(project)
    configure.change_settings(
        project, consent="<b>May we?</b>", guidelines="Look at the sky.", gold_every=1000
    )
    gold_and_examples.set_reference(
        project, admin, 1, ReferenceUse.EXAMPLE, {1: 0.9, 2: 0}, "Blue sky"
    )
    gold_and_examples.set_reference(
        project, admin, 2, ReferenceUse.GOLD, {1: 0.8, 2: 0.7}, "Thin fog"
    )
    page = visit(accounts.invite(project, "rater").link)
    guide = page.get_by_role("dialog", name="Guide")
    expect(guide).to_contain_text("<b>May we?</b>")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_text("give your consent before you go on")).to_be_visible()
    assert onboarding.consents(project) == {}

    page.keyboard.press("g")
    press(page, "I agree")
    for text in ("Look at the sky.", "sunny 0.9", "Blue sky"):
        expect(guide).to_contain_text(text)
    expect(guide.locator("img")).not_to_have_js_property("naturalWidth", 0)
    press(page, "Practise on 1 image")
    expect(page.get_by_text("Practice 1 of 1")).to_be_visible()
    page.keyboard.type("72\n")
    expect(page.locator(".verdict")).to_have_text(
        ["Close: the admin gave 0.8", "Other side of 0.5: the admin gave 0.7"]
    )
    expect(page.get_by_text("Thin fog")).to_be_visible()
    page.keyboard.press("Enter")
    first = rate(page, "11")
    all_saved(page)
    assert stored(project) == [("rater", first, [0.1, 0.1])]
    assert len(onboarding.consents(project)) == 1

    page.reload()
    shown_image(page)
    expect(guide).to_be_hidden()
    page.keyboard.press("b")  # the way back outlives a reload
    expect(page.locator(f'.viewer img[src$="{first}"]')).to_be_visible()


def test_a_paid_rater_resumes_after_a_reload_and_gets_the_code_once_all_is_saved(
    project, server, visit
):
    link = studies.create(
        project, crowd.admin_of(project), places=1, quota=2, completion_code="C0DE"
    )
    page = start(visit(link.replace("{{%PROLIFIC_PID%}}", "a" * 24)))
    rate(page, "11")
    all_saved(page)
    page.reload()
    expect(page.locator("footer .progress")).to_have_text("1 of 2 rated")
    shown_image(page)
    page.context.set_offline(True)
    rate(page, "22")
    expect(page.locator("footer")).to_contain_text("1 answer not saved yet")
    expect(page.get_by_text("C0DE")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.get_by_text("Your completion code is C0DE")).to_be_visible()
    assert len(stored(project)) == 2
    page.reload()
    expect(page.get_by_role("link", name="Return to Prolific")).to_have_attribute(
        "href", "https://app.prolific.com/submissions/complete?cc=C0DE"
    )
    late = visit(link.replace("{{%PROLIFIC_PID%}}", "b" * 24))
    expect(late.get_by_text("no place left")).to_be_visible()


@pytest.mark.parametrize(("viewport", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_the_desk_fits_without_scrolling_and_axe_finds_nothing_serious(
    project, server, visit, viewport, scheme
):
    for name in ("cloudy", "rainy", "snowy"):
        configure.add_attribute(project, name, "What it looks like.")
    people = crowd.team(project, 5)
    crowd.rate(project, 1, people, sunny=[0, 0.2, 0.8, 1, 1])
    page = visit(
        accounts.invite(project, people[0].name).link, viewport=viewport, color_scheme=scheme
    )

    def check():
        found = Axe().run(page).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], node["html"]) for v in serious for node in v["nodes"]] == []

    def fits(*labels):
        for control in [
            *page.get_by_role("slider").all(),
            *(page.get_by_role("button", name=n) for n in labels),
        ]:
            expect(control).to_be_in_viewport(ratio=1)
        assert page.get_by_test_id("stMain").evaluate("e => e.scrollHeight <= e.clientHeight")
        assert page.locator(".viewer").bounding_box()["height"] > 0.4 * viewport["height"]

    expect(page.get_by_role("dialog", name="Guide")).to_be_visible()
    check()
    shown_image(start(page))
    page.keyboard.type("82")
    fits("Save", "Unusable", "Guide")
    check()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Skip this image")
    check()
    page.goto(f"{server.url}/discuss")
    shown_image(page)
    fits("Confirm")
    check()
