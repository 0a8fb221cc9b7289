from playwright.sync_api import expect

from annotator.crowd.people import studies
from tests.support import crowd
from tests.support.browser import at_rest, go_to, rate, start
from tests.support.desk import moves_on


def test_a_participant_who_only_skips_is_told_how_to_earn_the_code(project, server, visit):
    link = studies.create(project, crowd.admin_of(project), 1, quota=1, completion_code="C0DE")
    page = start(visit(link.replace("{{%PROLIFIC_PID%}}", "a" * 24)))
    skipped = moves_on(page, lambda: page.keyboard.press("s"))
    expect(page.get_by_text("go back and rate some that you skipped")).to_be_visible()
    expect(page.get_by_text("C0DE")).to_be_hidden()
    page.get_by_role("button", name="Back to my last image").click()
    assert rate(page, "11") == skipped
    expect(page.get_by_text("Your completion code is C0DE")).to_be_visible()


def test_a_double_click_makes_one_study_and_shows_its_link(project, server, visit):
    page = visit(server.link("admin", admin=True))
    go_to(page, "People")
    page.get_by_role("tab", name="Paid raters").click()
    for number in (1, 2):
        at_rest(page)
        page.get_by_label("Completion code from Prolific").fill("C0DE")
        page.get_by_role("button", name="Make a study link").dblclick()
        expect(page.get_by_text(f"Study {number}", exact=True)).to_be_visible()
        at_rest(page)
        link = page.locator("code", has_text="PROLIFIC_PID").inner_text()
        assert studies.find(project, link.partition("?")[0].rpartition("/")[2]).study.id == number
    assert len(studies.progress(project)) == 2
