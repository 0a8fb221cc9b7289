import shutil

import pytest
from playwright.sync_api import sync_playwright

from annotator.features.extractor import Extractor
from annotator.intake.images import add_images
from annotator.project import Project
from annotator.project.settings import Settings
from tests.support.browser import LAPTOP, launch
from tests.support.pictures import write_pictures
from tests.support.server import Server


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser):
    """Opens a link in a browser profile of its own. An error in any script fails the test."""
    contexts, errors = [], []

    def open_link(link, **options):
        contexts.append(browser.new_context(**{"viewport": LAPTOP} | options))
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        page = contexts[-1].new_page()
        page.goto(link)
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    write_pictures(folder / "pictures", 12)
    with Project.create(folder / "project", ["sunny", "foggy"], Settings(backbone="fast")) as made:
        add_images(made, [folder / "pictures"])
        Extractor(made).fill()
    return made.folder


@pytest.fixture
def project(template, tmp_path):
    """Twelve images with their features ready, which leaves each server's worker idle."""
    with Project.open(shutil.copytree(template, tmp_path / "project")) as copy:
        yield copy


@pytest.fixture
def server(project):
    with Server(project.folder) as running:
        yield running
