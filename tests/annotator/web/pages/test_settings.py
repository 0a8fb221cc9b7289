"""Forms that start from stored values, used twice, in two tabs, and by touch."""

import pytest
from playwright.sync_api import expect

from annotator.crowd.admin import configure
from tests.support import crowd
from tests.support.browser import at_rest, phone_beside, press, tap
from tests.support.server import WITHOUT_WORKER, Server, eventually


@pytest.fixture
def server(project):
    with Server(project.folder, WITHOUT_WORKER) as running:
        yield running


@pytest.fixture
def laptop(server, visit):
    page = visit(server.link("admin", admin=True))
    page.goto(f"{server.url}/settings")
    return page


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def saved(page, condition):
    eventually(condition, seconds=20)
    expect(page.get_by_text("Saved.", exact=True).locator("visible=true")).to_be_visible()
    at_rest(page)


def test_every_save_counts_and_two_tabs_lose_none_of_each_others_edits(
    project, server, laptop, visit
):
    phone = phone_beside(visit, laptop)
    for page in (laptop, phone):
        open_tab(page, "Guide")
    for text in ("first", "second", "first", "third"):
        laptop.get_by_label("Guidelines").fill(text)
        press(laptop, "Save")
        saved(laptop, lambda text=text: project.settings().guidelines == text)
        expect(laptop.get_by_label("Guidelines")).to_have_text(text)

    phone.get_by_label("Guidelines").fill("from the phone")
    tap(phone, "Save")
    expect(phone.get_by_role("alert")).to_contain_text('Guidelines (plain text) is now "third"')
    expect(phone.get_by_label("Guidelines")).to_have_value("from the phone")
    phone.get_by_label("Mix in one gold image").press("Enter")
    at_rest(phone)
    assert project.settings().guidelines == "third"
    tap(phone, "Save mine")
    saved(phone, lambda: project.settings().guidelines == "from the phone")

    for page in (laptop, phone):
        open_tab(page, "Attributes")
    laptop.get_by_label("Attribute 1").fill("bright")
    press(laptop, "Save")
    saved(laptop, lambda: project.attributes()[0].name == "bright")
    phone.get_by_label("Description").first.fill("Sharp shadows")
    tap(phone, "Save")
    saved(phone, lambda: project.attributes()[0].description == "Sharp shadows")
    assert project.attributes()[0].name == "bright"
    expect(phone.get_by_label("Attribute 1")).to_have_value("bright")

    open_tab(laptop, "Consensus")
    for typed in ("0", "2.5", ""):
        laptop.get_by_label("Raters per image").fill(typed)
        press(laptop, "Save")
        refusal = f'"Raters per image" must be a whole number from 1 to 100, not "{typed}".'
        expect(laptop.get_by_role("alert")).to_contain_text(refusal if typed else "is empty")
    assert project.settings().raters == 5

    open_tab(phone, "Retraining")
    phone.get_by_text("cpu", exact=True).tap()
    tap(phone, "Save")
    saved(phone, lambda: project.settings().device == "cpu")

    # The page outlives its session, as it does when a laptop sleeps.
    open_tab(laptop, "Guide")
    laptop.get_by_role("textbox", name="Consent").fill("mine")
    laptop.get_by_label("Mix in one gold image").fill("7")
    phone.close()
    server.kill()
    configure.change_settings(project, guidelines="newer", consent="newer too")
    server.start()
    press(laptop, "Save")
    clash = laptop.get_by_role("alert").filter(has_text='is now "newer too"')
    expect(clash).not_to_contain_text("Guidelines")
    press(laptop, "Save mine")
    saved(laptop, lambda: project.settings().consent == "mine")
    assert (project.settings().guidelines, project.settings().gold_every) == ("newer", 7)

    crowd.rate(project, 1, bright=[0, 0, 1, 1, 1])
    laptop.goto(f"{server.url}/quality")
    open_tab(laptop, "Disputes")
    threshold = laptop.get_by_role("slider", name="Variance threshold")
    for expected in (0.065, 0.0675):
        threshold.press("ArrowRight")
        expect(laptop.get_by_text("The rule in use disputes")).to_be_visible()
        configure.change_settings(project, variance_alone=expected > 0.065)
        press(laptop, "Apply this rule")
        expect(laptop.get_by_text("This is the rule in use")).to_be_visible()
        assert project.settings().variance_threshold == expected
    assert project.settings().variance_alone
