from datetime import timedelta

import pytest
from hypothesis import settings

from annotator import clock
from annotator.project import Project
from annotator.settings import Settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    """An empty project with the attributes sunny and foggy, and the fast backbone."""
    with Project.create(tmp_path / "project", ["sunny", "foggy"], Settings(backbone="fast")) as new:
        yield new


@pytest.fixture
def pass_time(monkeypatch):
    """`pass_time(days=1)` moves the application's clock forward."""

    def move(**span):
        now = clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + timedelta(**span))

    return move
