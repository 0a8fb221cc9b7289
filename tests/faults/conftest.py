import sys

import pytest

from benchmarks.kills.forks import fork_server
from benchmarks.kills.sites import KillSite, Template

collect_ignore_glob = [] if sys.platform == "linux" else ["*.py"]


@pytest.fixture(scope="session")
def template(tmp_path_factory, pytestconfig):
    if pytestconfig.option.postgresql:
        pytest.skip("It copies a project's folder, database and all.")
    with fork_server() as forks:
        yield Template.build(forks, tmp_path_factory.mktemp("faults"))


@pytest.fixture
def site(template, tmp_path):
    """A project of 72 images with a model and an open round, to run real processes in."""
    with KillSite(template, tmp_path) as copy:
        yield copy
