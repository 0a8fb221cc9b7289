import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import settings

from annotator.base import clock
from annotator.project import Project
from annotator.project.databases import URL_VARIABLE
from annotator.project.settings import Settings
from tests.support.postgresql import Cluster, put_every_project_on

pytest_plugins = ["tests.support.quick_tier"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


# The workflow. Of these tests, those that use `project` or `database_url` run on both databases.
ON_BOTH_DATABASES = [
    "annotator/crowd/machine/*",
    "annotator/crowd/admin/test_configure.py",
    "annotator/crowd/admin/test_decisions.py",
    "annotator/crowd/desk/test_disputes.py",
    "annotator/crowd/admin/test_gallery.py",
    "annotator/crowd/desk/test_dealing.py",
    "annotator/crowd/desk/test_stuck.py",
    "annotator/crowd/finishing/test_marking.py",
    "annotator/exports/test_exporter.py",
    "annotator/intake/test_ratings.py",
    "annotator/quality/test_forecast.py",
    "annotator/quality/test_attribute_totals.py",
]


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="Put every project on PostgreSQL.")


def pytest_configure(config):
    if moved := [it for it in ON_BOTH_DATABASES if not any(Path(__file__).parent.glob(it))]:
        raise pytest.UsageError(f"ON_BOTH_DATABASES names tests that are not there: {moved}")
    config.addinivalue_line("markers", "both_databases: `database_url` is each kind in turn")
    config.addinivalue_line("markers", "sqlite_only: skipped under --postgresql")


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    listed = any(map(test.path.match, ON_BOTH_DATABASES))
    both = listed or test.get_closest_marker("both_databases")
    option = metafunc.config.option
    one = option.postgresql or option.quick or test.get_closest_marker("sqlite_only")
    if "database_url" in metafunc.fixturenames and both and not one:
        metafunc.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)


def pytest_runtest_setup(item):
    if item.config.option.postgresql and item.get_closest_marker("sqlite_only"):
        pytest.skip("It is about SQLite.")


@pytest.fixture(scope="session")
def postgresql():
    """The server. `postgresql.new_url()` is a place for one project."""
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session", autouse=True)
def _choice_of_database(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(URL_VARIABLE, raising=False)  # a developer's own database is not for tests
        if request.config.option.postgresql:
            put_every_project_on(request.getfixturevalue("postgresql"), patch)
        yield


@pytest.fixture
def database_url(request):
    """For `Project.create`: None, which means SQLite, unless the test runs on both databases."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgresql").new_url()
    return None


def create_project(folder, database_url=None):
    return Project.create(folder, ["sunny", "foggy"], Settings(backbone="fast"), database_url)


@pytest.fixture(scope="session")
def empty_project_folder(tmp_path_factory):
    """A folder to copy, which is ten times as quick as running the migrations for every test."""
    with create_project(tmp_path_factory.mktemp("empty") / "project") as created:
        return created.folder


@pytest.fixture
def project(tmp_path, database_url, empty_project_folder, pytestconfig):
    """An empty project with the attributes sunny and foggy, and the fast backbone."""
    folder = tmp_path / "project"
    if database_url or pytestconfig.option.postgresql:
        opened = create_project(folder, database_url)
    else:
        opened = Project.open(shutil.copytree(empty_project_folder, folder))
    with opened:
        yield opened


@pytest.fixture
def pass_time(monkeypatch):
    """`pass_time(days=1)` moves the application's clock forward."""

    def move(**span):
        now = clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + timedelta(**span))

    return move
