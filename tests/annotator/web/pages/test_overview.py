from playwright.sync_api import expect

from annotator.crowd.desk import dealing, ratings
from tests.support import crowd
from tests.support.browser import at_rest, press


def test_the_overview_lists_images_as_they_get_stuck_but_clears_no_tick_unasked(
    project, server, visit
):
    def get_one_stuck():
        ratings.skip(project, rater, dealing.deal(project, rater).images[0].id)

    rater, *_ = crowd.team(project, 5)
    page = visit(server.link("admin", admin=True))
    expect(page.get_by_role("heading", name="Progress")).to_be_visible()
    expect(page.get_by_role("heading", name="Stuck images")).to_be_hidden()
    get_one_stuck()
    rows = page.get_by_test_id("stDataFrame").locator("tbody tr")
    expect(rows).to_have_count(1)

    at_rest(page)
    page.get_by_test_id("stDataFrame").click(position={"x": 16, "y": 60})
    expect(page.get_by_role("button", name="Set aside as unusable")).to_be_enabled()
    get_one_stuck()
    expect(page.get_by_text("have changed since they were listed")).to_be_visible()
    expect(page.get_by_role("button", name="Set aside as unusable")).to_be_enabled()
    press(page, "List them again")
    expect(rows).to_have_count(2)
