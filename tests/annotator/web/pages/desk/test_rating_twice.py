"""Each action of the desk: twice, in two tabs, and by touch."""

import json

from playwright.sync_api import expect

from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, onboarding, stuck
from annotator.crowd.people import accounts
from annotator.crowd.people.work_totals import count_work
from annotator.upkeep.removal import remove_images
from tests.support import crowd
from tests.support.browser import all_saved, rate, shown_image
from tests.support.crowd import stored
from tests.support.desk import (
    TOUCH,
    expect_image,
    expect_strengths,
    moves_on,
    point_on,
    second_tab,
    swipe,
    tap,
)

LONG_NAME = "a thin layer of high cloud, through which the sun still casts a visible shadow"


def id_of(project, sha256):
    return next(image.id for image in crowd.images(project) if image.sha256 == sha256)


def latest(project):
    return {sha256: strengths for _, sha256, strengths in stored(project)}


def passes(project):
    with project.read() as session:
        return sum(work.passed for work in count_work(session).values())


def test_two_tabs_rate_skip_and_undo_their_own_images_by_keys(project, server, visit):
    left = visit(server.link("rater"))
    first = shown_image(left)
    right, expected = second_tab(left), {}
    assert shown_image(right) != first
    left.reload()
    assert shown_image(left) == first

    for page, passing in ((left, "s"), (right, "u1"), (left, "u2"), (right, "s")):
        rated = rate(page, "11")
        passed = moves_on(page, lambda: page.keyboard.type(passing))  # noqa: B023
        page.keyboard.type("bb")
        expect_image(page, rated)
        rate(page, "9")
        expect(page.get_by_text("Rate it to take that back")).to_be_visible()
        assert rate(page, "") == passed  # which leaves it as it is
        all_saved(page)
        assert passes(project) == 1
        page.keyboard.press("b")
        expect_image(page, passed)
        rate(page, "55")
        all_saved(page)
        expected |= {rated: [0.9, 0.1], passed: [0.5, 0.5]}
    assert (len(expected), latest(project)) == (8, expected)
    assert (passes(project), stuck.reported_images(project)) == (0, [])


def test_a_phone_scrolls_rates_skips_and_goes_back_by_touch(project, server, visit):
    for number in range(14):
        configure.add_attribute(project, f"kind {number}")
    page, expected = visit(server.link("rater"), **TOUCH), {}
    more, last = page.get_by_role("button", name="More below"), page.get_by_role("slider").last
    for _ in range(2):
        sha256 = moves_on(page, lambda: tap(page, "Skip"))
        tap(page, "Back")
        expect_image(page, sha256)
        page.touchscreen.tap(*point_on(page, "kind 3", 0.8))
        swipe(page, point_on(page, "foggy", 0.1), right=60, down=9)
        dragged = page.locator(".readout").nth(1).inner_text()
        assert float(dragged) > 0.3

        expect(more).to_be_visible()
        expect(last).not_to_be_in_viewport()
        swipe(page, point_on(page, "kind 3", 0.2), right=12, down=-120)
        swipe(page, point_on(page, "kind 6", 0.5), down=-300)
        expect_strengths(page, "–", dragged, *"–––", "0.8", *"–" * 10)
        expect(last).to_be_in_viewport()
        expect(more).to_be_hidden()

        tap(page, "Rest to 0")
        moves_on(page, lambda: tap(page, "Save"))
        expected[sha256] = [0, float(dragged), 0, 0, 0, 0.8] + [0] * 10
    all_saved(page)
    assert (latest(project), passes(project)) == (expected, 0)


def test_backspace_follows_the_order_of_giving_and_a_whole_name_selects(project, server, visit):
    configure.add_attribute(project, LONG_NAME, "Cirrostratus.")
    page = visit(server.link("rater"))
    shown_image(page)
    name = page.get_by_text(LONG_NAME)
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
    for _ in range(2):
        name.click()
        page.keyboard.type("7")
        page.mouse.click(*point_on(page, "sunny", 0.3))
        page.keyboard.type("z")
        expect_strengths(page, "0.3", "0", "0.7")
        for left in (["0.3", "–", "0.7"], ["–", "–", "0.7"], "–––", "–––"):
            page.keyboard.press("Backspace")
            expect_strengths(page, *left)


def test_of_two_answers_to_one_image_the_rater_picks_one(project, server, visit):
    remove_images(project, range(3, 13))
    link = server.link("rater")
    laptop = visit(link)
    first = shown_image(laptop)
    phone = visit(link, **TOUCH)
    # With nothing else to rate, a desk takes over what the other holds.
    second = shown_image(phone)
    rate(laptop, "10")
    expect_image(laptop, second)
    rate(laptop, "20")
    all_saved(laptop)

    phone.touchscreen.tap(*point_on(phone, "sunny", 0.9))
    tap(phone, "Rest to 0")
    tap(phone, "Save")
    expect(phone.locator("footer .saved")).to_have_text("1 answer not saved")
    assert latest(project) == {first: [0.1, 0], second: [0.2, 0]}
    phone.reload()
    tap(phone, "Compare")
    expect(phone.locator(".sides li")).to_have_text(
        ["sunny 0.2", "foggy 0", "sunny 0.9", "foggy 0"]
    )
    tap(phone, "Save this one")
    all_saved(phone)
    assert latest(project)[second] == [0.9, 0]

    laptop.keyboard.press("b")  # to an answer that is no longer the saved one
    expect_image(laptop, second)
    rate(laptop, "25")
    laptop.get_by_role("button", name="Compare").click()
    laptop.get_by_role("button", name="Keep this one").click()
    all_saved(laptop)
    assert latest(project)[second] == [0.9, 0]


def test_a_long_outbox_of_the_first_release_drains_whole(project, server, visit):
    invitation = accounts.invite(project, "rater")
    rater, answers = invitation.user, []
    onboarding.welcome(project, rater)
    configure.change_settings(project, raters=1)
    crowd.add_rows(project, 40)
    for desk in range(15):  # the leases of a desk that is long closed still let it answer
        answers += [{"image": card.id} for card in dealing.deal(project, rater, str(desk)).images]
        for answer in answers[-3:]:
            decisions.decide(project, crowd.admin_of(project), answer["image"], {1: 1, 2: 1})
    for answer in answers[1:]:
        answer |= {"strengths": {1: 0.5, 2: 0}, "seconds": 2}
    answers.append(answers[1] | {"strengths": {1: 1, 2: 0}})  # by Back, or from a second tab

    page = visit(server.url)
    prefix = f"fivefold:{project.settings().project_id}:{rater.pseudonym}:outbox:"
    for order, answer in enumerate(answers):
        entry = {"order": order, "answer": {"key": f"key-{order:04}"} | answer}
        page.evaluate(
            "it => localStorage.setItem(...it)", [f"{prefix}key-{order:04}", json.dumps(entry)]
        )
    page.goto(invitation.link)
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("button", name="Save this one").click()
    all_saved(page)
    assert [strengths[0] for *_, strengths in stored(project)] == [0.5] * 44 + [1]
    assert passes(project) == 1


def test_the_desk_does_not_stay_on_or_go_back_to_a_removed_image(project, server, visit):
    page = visit(server.link("rater"))
    kept = rate(page, "11")
    for _ in range(2):
        moves_on(page, lambda: page.keyboard.type("22\n"))
        all_saved(page)
        remove_images(project, [id_of(project, stored(project)[-1][1])], with_ratings=True)
        page.keyboard.press("b")
        expect_image(page, kept)
        expect(page.get_by_text("passed over an image that is no longer in use")).to_be_visible()
        rate(page, "")

    with page.expect_response("**/api/desk/hand") as reply:
        page.reload()
    prefetched = reply.value.json()["images"][1]
    page.wait_for_function(
        f"performance.getEntriesByName(location.origin + '{prefetched['url']}')[0]"
    )
    remove_images(project, [prefetched["id"]])
    rate(page, "33")
    expect(page.get_by_text("That image is no longer in use")).to_be_visible()
    assert shown_image(page) not in prefetched["url"]


def test_a_new_consent_text_stops_back_and_loses_no_waiting_answer(project, server, visit):
    configure.change_settings(project, guidelines="Look at the sky.\n" * 80)
    page = visit(server.link("rater"), **TOUCH)
    guide = page.get_by_role("region", name="The guide's text")

    def agree():
        expect(guide).to_contain_text("Your consent")
        guide.evaluate("text => text.scrollTop = text.scrollHeight")
        tap(page, "I agree")
        expect(guide.get_by_text("Guidelines")).to_be_in_viewport()
        tap(page, "Go on")

    changed = rate(page, "11")
    all_saved(page)
    shown_image(page)
    page.route("**/api/desk/*", lambda route: route.abort())
    page.keyboard.press("b")
    expect_image(page, changed)
    rate(page, "9")
    new = rate(page, "22")
    configure.change_settings(project, consent="May we keep your ratings?\n" * 80)
    page.unroute("**/api/desk/*")
    expect(page.locator("footer")).to_contain_text(
        "1 answer not saved yet, but kept in this browser until you agree"
    )
    assert latest(project) == {changed: [0.1, 0.1], new: [0.2, 0.2]}
    agree()
    all_saved(page)
    assert latest(project) == {changed: [0.9, 0.1], new: [0.2, 0.2]}

    shown_image(page)
    configure.change_settings(project, consent="May we publish them?\n" * 80)
    tap(page, "Back")
    tap(page, "Not now")
    page.keyboard.press("b")
    expect(page.get_by_text("give your consent before you go on")).to_be_visible()
    expect(page.locator(".viewer")).to_be_hidden()
    tap(page, "Open the guide")
    agree()
    tap(page, "Back")
    expect_image(page, new)
