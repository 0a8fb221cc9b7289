"""Each action of Discuss: twice, in two tabs, and by touch."""

import pytest
from playwright.sync_api import expect

from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import disputes
from annotator.upkeep.removal import remove_images
from tests.support import crowd
from tests.support.browser import shown_image
from tests.support.desk import (
    TOUCH,
    come_back_to,
    expect_image,
    expect_strengths,
    point_on,
    second_tab,
    swipe,
    tap,
)
from tests.support.server import eventually

CAMPS = [0.1, 0, 0.5, 1, 1]


@pytest.fixture
def people(project):
    return crowd.team(project, 5)


def discuss(server, visit, person, **options):
    page = visit(server.link(person.name), **options)
    page.goto(f"{server.url}/discuss")
    shown_image(page)
    return page


def said(project, person, image_id):
    return [comment.text for comment in disputes.view(project, person, image_id).comments]


def expect_dot(page, title):
    """A look that was already on its way may be too early, so the tab looks again."""
    dot = page.get_by_title(title, exact=True)
    eventually(lambda: come_back_to(page) or dot.count())


def test_two_tabs_keep_their_drafts_and_see_each_others_answers(project, server, visit, people):
    first, second = (
        crowd.image(project, crowd.rate(project, image_id, people, sunny=CAMPS)).sha256
        for image_id in (1, 2)
    )
    left = discuss(server, visit, people[0])
    box = left.get_by_label("Your comment")
    left.keyboard.type("3cHazy")
    for reload in (False, True):
        left.get_by_role("button", name="Next").click()
        expect_image(left, second)
        expect(box).to_have_value("")
        left.reload() if reload else left.keyboard.press("k")
        expect_image(left, first)
        expect(box).to_have_value("Hazy")
        expect_strengths(left, "0.3")

    right = second_tab(left)
    expect_image(right, first)
    for strength in (0.2, 0.4):
        disputes.answer(project, people[1], 1, {1: strength})
        eventually(
            lambda s=strength: come_back_to(left) or left.get_by_title(f": {s} (was 0)").count()
        )
    expect_strengths(left, "0.3")
    box.press("Enter")
    expect_image(left, second)
    expect_dot(right, "You: 0.3 (was 0.1)")
    expect_strengths(right, "0.3")
    expect(right.locator(".comments span")).to_have_text(["Hazy"])

    # What is typed while a comment is on its way belongs to the next one.
    held = []
    left.route("**/api/disputes/comment", lambda route: held.append(route))
    box.fill("One.")
    for more in ("Two.", "Three."):
        left.get_by_role("button", name="Comment").click()
        eventually(lambda: left.wait_for_timeout(20) or held)
        box.press_sequentially(more)
        held.pop().continue_()
        expect(box).to_have_value(more)
    assert said(project, people[0], 2) == ["One.", "Two."]

    decisions.decide(project, crowd.admin_of(project), 2, {1: True})
    come_back_to(left)
    expect(left.get_by_text("This discussion has ended")).to_be_visible()
    expect(box).to_have_value("Three.")
    remove_images(project, [1], with_ratings=True)
    come_back_to(right)
    expect(right.get_by_text("No discussion is waiting")).to_be_visible()


def test_a_phone_scrolls_writes_lines_and_answers_by_touch(project, server, visit, people):
    names = ["a thin layer of high cloud that still lets shadows form", "wet", "dark", "windy"]
    for name in names:
        configure.add_attribute(project, name)
    for image_id in (1, 2):
        crowd.rate(project, image_id, people, **dict.fromkeys(["sunny", *names], CAMPS))
    page = discuss(server, visit, people[0], **TOUCH)
    assert page.get_by_text(names[0]).evaluate("name => name.scrollWidth <= name.clientWidth")
    box = page.get_by_label("Your comment")
    for image_id in (1, 2):
        expect_image(page, crowd.image(project, image_id).sha256)
        expect(page.get_by_role("button", name="More below")).to_be_visible()
        page.touchscreen.tap(*point_on(page, "sunny", 0.6))
        swipe(page, point_on(page, "sunny", 0.9), right=-10, down=-200)
        expect_strengths(page, "0.6", *["0.1"] * 4)
        expect(page.get_by_role("slider", name="sunny")).not_to_be_in_viewport()
        box.tap()
        page.keyboard.type("Thin\ncloud")
        expect(box).to_have_value("Thin\ncloud")

        configure.change_settings(project, consent=f"May we publish comment {image_id}?")
        come_back_to(page)
        tap(page, "Not now")
        expect(page.locator(".viewer")).to_be_hidden()
        tap(page, "Open the guide")
        tap(page, "I agree")
        tap(page, "Go on")
        tap(page, "Revise")
        eventually(lambda i=image_id: said(project, people[0], i) == ["Thin\ncloud"])
        assert crowd.consensus(project, image_id)["sunny"].strength == 0.62
