"""Inviting people: twice, in two tabs, by touch, and over plain HTTP."""

import shutil
import socket
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from annotator.crowd.people import accounts
from annotator.project import Project
from tests.support.browser import PHONE, at_rest, launch, phone_beside, press, tap
from tests.support.server import WITHOUT_WORKER, Server


@pytest.fixture(scope="module")
def project(template, tmp_path_factory):
    with Project.open(shutil.copytree(template, tmp_path_factory.mktemp("people") / "p")) as copy:
        yield copy


@pytest.fixture(scope="module")
def server(project):
    with Server(project.folder, WITHOUT_WORKER) as running:
        yield running


def manage(page, name):
    page.get_by_role("tab", name="The team").click()
    at_rest(page)
    page.get_by_role("combobox").click()
    page.get_by_role("option", name=name).click()


def test_links_outlast_a_double_click_and_the_team_is_up_to_date(project, server, visit):
    laptop = visit(server.link("admin", admin=True))
    laptop.goto(f"{server.url}/people")
    phone = phone_beside(visit, laptop)
    names, links = laptop.get_by_label("Names of the people"), laptop.get_by_test_id("stCode")
    invite = laptop.get_by_role("button", name="Make personal links")

    names.fill("rater 1\nrater 2")
    with project.write():  # both clicks reach the server while the first waits for the database
        invite.click()
        expect(laptop.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "running"
        )
        invite.click()
    expect(links).to_have_count(2)
    expect(names).to_be_empty()
    names.fill("second admin")
    laptop.get_by_text("Make them admins").click()
    invite.dblclick()
    expect(links).to_have_count(3)
    at_rest(laptop)
    expect(laptop.get_by_role("alert").filter(has_not_text="only on this machine")).to_have_count(0)
    assert [httpx.get(link).status_code for link in links.all_inner_texts()] == [303] * 3

    manage(phone, "second admin")
    tap(phone, "Revoke their access")
    expect(phone.get_by_text("second admin can no longer get in")).to_be_visible()
    names.fill("second admin")
    press(laptop, "Make personal links")
    expect(laptop.get_by_text('"second admin" was an admin')).to_be_visible()
    expect(names).to_have_value("second admin")
    expect(links).to_have_count(2)  # the revoked one is no longer offered
    tap(phone, "Invite again as an admin")
    expect(phone.get_by_text("second admin has a new link, as an admin")).to_be_visible()
    assert [admin.name for admin in accounts.admins(project)] == ["admin", "second admin"]

    manage(laptop, "rater 1")
    press(laptop, "Exclude their ratings")
    laptop.get_by_role("button", name="Count their ratings again").hover()
    at_rest(laptop)
    laptop.mouse.down(click_count=2)  # the second half of a slow double click
    laptop.mouse.up(click_count=2)
    laptop.wait_for_timeout(300)  # for a click that got through to start a run
    at_rest(laptop)
    assert [m.user.name for m in accounts.members(project) if m.user.excluded] == ["rater 1"]


def test_the_copy_button_works_on_plain_http(server, browser):
    """Under the machine's own name, our server on 127.0.0.1 is as it is on a local network."""
    name = f"{socket.gethostname().lower().partition('.')[0]}.local"
    rules = f"--host-resolver-rules=MAP {name} 127.0.0.1"
    with launch(
        SimpleNamespace(chromium=browser.browser_type), args=[rules, "--no-proxy-server"]
    ) as another:
        page = another.new_page(viewport=PHONE, has_touch=True, is_mobile=True)
        page.goto(server.link("admin", admin=True).replace("127.0.0.1", name))
        page.goto(f"http://{name}:{server.port}/people")
        assert not page.evaluate("isSecureContext")
        names = page.get_by_label("Names of the people")
        names.fill("rater 3\nrater 4")
        tap(page, "Make personal links")
        links = page.get_by_test_id("stCode")
        expect(links).to_have_count(2)
        at_rest(page)
        for link in links.all():
            link.get_by_role("button", name="Copy to clipboard").tap()
            names.clear()
            names.press("ControlOrMeta+v")
            expect(names).to_have_value(link.locator("code").inner_text())
