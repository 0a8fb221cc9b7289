import shutil
from contextlib import ExitStack

import pytest

from annotator.crowd.finishing import acceptance, audit_opening
from annotator.crowd.queue import holdout
from annotator.project import Project
from annotator.project.databases import move_to_postgresql
from annotator.project.settings import Settings
from tests.support import audits, crowd


@pytest.fixture(scope="package")
def stages(tmp_path_factory):
    """A copy of one project at each stage of finishing."""
    folder = tmp_path_factory.mktemp("stages")
    steps = {
        "trained": lambda project: audits.add_model(project),
        "opened": lambda project: audit_opening.open_audit(project, audits.MAX_ERROR),
        "rated": lambda project: audits.rate_all(project, audits.sample(project)),
        "accepted": acceptance.accept,
    }
    with Project.create(folder / "it", ["sunny", "foggy"], Settings(**audits.SETTINGS)) as project:
        crowd.add_rows(project, audits.IMAGES)
        holdout.bring_up_to_date(project)
    for stage, step in steps.items():
        with Project.open(folder / "it") as project:
            step(project)
        shutil.copytree(folder / "it", folder / stage)
    return folder


@pytest.fixture
def at_stage(stages, tmp_path, monkeypatch, database_url, request):
    def open_copy(stage):
        folder = shutil.copytree(stages / stage, tmp_path / stage)
        if database_url:  # a test may open several stages, and each needs a database
            move_to_postgresql(folder, request.getfixturevalue("postgresql").new_url())
        return stack.enter_context(Project.open(folder))

    monkeypatch.setattr("annotator.project.project._GAP_SECONDS", 0)
    with ExitStack() as stack:
        yield open_copy


@pytest.fixture
def trained(at_stage):
    return at_stage("trained")


@pytest.fixture
def opened(at_stage):
    return at_stage("opened")


@pytest.fixture
def rated(at_stage):
    return at_stage("rated")


@pytest.fixture
def accepted(at_stage):
    return at_stage("accepted")
