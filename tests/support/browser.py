"""Driving the pages as a person would."""

import shutil

from playwright.sync_api import expect

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 375, "height": 667}

expect.set_options(timeout=30_000)


def launch(playwright, *, full=False, args=()):
    """The headless shell saves seconds for each visitor. Timings prefer the `full` browser."""
    shell, browser = shutil.which("chromium-headless-shell"), shutil.which("chromium")
    path = (browser or shell) if full else (shell or browser)
    return playwright.chromium.launch(executable_path=path, args=args)


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()


def at_rest(page):
    """Wait until Streamlit has drawn the whole page, and not just its top."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def press(page, label):
    at_rest(page)
    page.get_by_role("button", name=label).click()


def start(page):
    """Leave the guide that a first visit opens."""
    expect(page.get_by_role("button", name="Start rating")).to_be_focused()
    page.keyboard.press("Enter")
    return page


def shown_image(page):
    """The content hash of the image on the desk, once it is there."""
    image = page.locator(".viewer img:visible")
    expect(image).to_be_visible()
    return image.get_attribute("src").split("/")[-1]


def rate(page, keys):
    """Type one key per attribute and Enter; returns the hash of the image that was rated."""
    sha256 = shown_image(page)
    expect(page.locator(".slot.locked:visible")).to_have_count(0)  # as it is for one attribute
    page.keyboard.type(keys)
    page.keyboard.press("Enter")
    expect(page.locator(f'.viewer img[src$="{sha256}"]')).to_be_hidden()
    return sha256


def all_saved(page):
    expect(page.locator("footer .saved")).to_have_text("All saved")


def phone_beside(visit, page):
    """The same person at the same address, on a phone with a touch screen."""
    signed_in = page.context.storage_state()
    return visit(page.url, viewport=PHONE, has_touch=True, is_mobile=True, storage_state=signed_in)


def tap(page, label):
    at_rest(page)
    page.get_by_role("button", name=label, exact=True).tap()
