"""One server for all of these tests, each of which brings people of its own."""

import shutil
import sys
from pathlib import Path

import pytest

from annotator.crowd.people import accounts, studies
from annotator.project import Project
from tests.support import crowd
from tests.support.server import Server
from tests.support.visitors import Visitor


@pytest.fixture(scope="session")
def project(template, tmp_path_factory):
    with Project.open(shutil.copytree(template, tmp_path_factory.mktemp("access") / "p")) as copy:
        yield copy


@pytest.fixture(scope="session")
def running(project):
    launcher = Path(__file__).with_name("listing_server.py")
    with Server(project.folder, [sys.executable, launcher, "serve", "--no-worker", "--port"]) as it:
        yield it


@pytest.fixture
def server(running):
    """Whatever it is sent, it logs neither a traceback nor a secret."""
    start = len(running.output())
    yield running
    assert running.output()[start:] == ""


@pytest.fixture
def come_as(project, server):
    """`come_as("rater")` is a new person, who has opened their link if they have one."""
    visitors = []

    def come(kind):
        visitor = Visitor(server.url)
        visitors.append(visitor)
        if kind == "paid rater":
            link = studies.create(project, crowd.admin_of(project), 1, 5, "C0DE").partition("?")[0]
            number = len(accounts.members(project))
            visitor.enter(project, f"{link}?PROLIFIC_PID={number:024}&SESSION_ID={number:024}")
        elif kind != "nobody":
            name = f"person {len(accounts.members(project))}"
            visitor.enter(project, accounts.invite(project, name, admin=kind == "admin").link)
        if kind == "revoked rater":
            accounts.revoke(project, visitor.user.id)
        return visitor

    yield come
    for visitor in visitors:
        visitor.close()
