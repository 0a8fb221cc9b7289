from playwright.sync_api import expect
from sqlalchemy import select

from annotator.crowd import accounts
from db.tables import Event, Image, Rating, Strength, User
from tests.support.browser import PHONE, all_saved, rate, shown_image
from tests.support.server import eventually


def stored(project):
    """Every rating on record, in order, as (rater, image hash, strengths)."""
    with project.read() as session:
        ratings = (
            select(Rating.id, User.name, Image.sha256).select_from(Rating).join(User).join(Image)
        )
        strengths = select(Strength.millionths).order_by(Strength.attribute_id)
        return [
            (name, sha256, [m / 1e6 for m in session.scalars(strengths.filter_by(rating_id=key))])
            for key, name, sha256 in session.execute(ratings.order_by(Rating.id))
        ]


def prefetched(page):
    """Wait until the whole hand has been loaded."""
    loaded = "performance.getEntriesByType('resource').filter(e => e.name.includes('/images/'))"
    page.wait_for_function(f"{loaded}.length >= 3")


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


def test_prefetched_images_can_be_rated_offline_and_are_saved_later(project, server, visit):
    page = visit(server.link("rater"))
    prefetched(page)
    page.context.set_offline(True)
    rated = [rate(page, keys) for keys in ("10", "20", "30")]
    expect(page.locator("footer")).to_contain_text("3 answers not saved yet")
    page.context.set_offline(False)
    all_saved(page)
    assert [sha256 for _, sha256, _ in stored(project)] == rated
    assert shown_image(page) not in rated


def test_lost_replies_false_successes_and_a_reload_give_one_rating(project, server, visit):
    page = visit(server.link("rater"))
    shown_image(page)
    page.route("**/api/desk", lambda route: route.fulfill(status=200, body="<html>Log in</html>"))
    first = rate(page, "70")
    expect(page.locator("footer")).to_contain_text("1 answer not saved yet")

    page.route("**/api/desk", lambda route: (route.fetch(), route.abort()))
    eventually(lambda: page.wait_for_timeout(50) or stored(project))
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("footer")).to_contain_text("1 answer not saved yet")
    page.unroute_all(behavior="ignoreErrors")
    all_saved(page)
    assert stored(project) == [("rater", first, [0.7, 0])]


def test_rating_goes_on_while_the_server_is_killed_and_restarted(project, server, visit):
    page = visit(server.link("rater"))
    prefetched(page)
    server.kill()
    rated = [rate(page, "10")]
    expect(page.get_by_text("Connection error")).to_be_attached()  # Streamlit's own dialog
    rated.append(rate(page, "20"))
    server.start()
    all_saved(page)
    rated.append(rate(page, "30"))
    all_saved(page)
    assert [sha256 for _, sha256, _ in stored(project)] == rated


def test_two_tabs_make_one_current_rating(project, server, visit):
    left = visit(server.link("rater"))
    right = left.context.new_page()
    right.goto(server.url)
    assert shown_image(left) == shown_image(right)
    for page, keys in ((left, "10"), (right, "90")):
        first = rate(page, keys)
        all_saved(page)
    assert stored(project) == [("rater", first, [0.1, 0]), ("rater", first, [0.9, 0])]
    expect(right.locator("footer .progress")).to_have_text("1 rated")


def test_two_raters_at_one_browser_are_never_credited_with_each_others_answers(
    project, server, visit
):
    first_link = server.link("first")
    left = visit(first_link)
    shown_image(left)
    right = left.context.new_page()
    right.goto(server.link("second"))
    image = rate(left, "10")
    expect(left.locator("footer")).to_contain_text("signed out")
    rate(right, "90")
    all_saved(right)
    assert stored(project) == [("second", image, [0.9, 0])]
    right.goto(first_link)
    all_saved(left)
    assert stored(project)[1:] == [("first", image, [0.1, 0])]


def test_answers_of_a_revoked_link_wait_for_a_new_one(project, server, visit):
    invitation = accounts.invite(project, "rater")
    page = visit(invitation.link)
    prefetched(page)
    accounts.revoke(project, invitation.user.id)
    first = rate(page, "60")
    expect(page.locator("footer")).to_contain_text("kept in this browser. You are signed out")
    assert stored(project) == []
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(server.link("rater"))
    all_saved(page)
    assert stored(project) == [("rater", first, [0.6, 0])]
