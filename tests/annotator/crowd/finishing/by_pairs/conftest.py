import shutil

import pytest

from annotator.crowd.finishing import acceptance, audit_opening
from annotator.crowd.queue import holdout
from annotator.project import Project
from annotator.project.settings import Settings
from tests.support import audits, crowd

pytest.register_assert_rewrite("tests.annotator.crowd.finishing.by_pairs.world")

from tests.annotator.crowd.finishing.by_pairs import world  # noqa: E402


def train(project):
    holdout.bring_up_to_date(project)
    crowd.ask(project, world.ANSWERED_FOR_SUNNY, "sunny")
    audits.answer_queue(project, world.truth)
    audits.add_model(project, every=world.chance)


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """In place of the folder above's: the project of `world.py`, at each stage of finishing."""
    folder = tmp_path_factory.mktemp("stages by pairs")
    steps = {
        "trained": train,
        "opened": lambda project: audit_opening.open_audit(project, world.MAX_ERROR),
        "rated": lambda project: audits.answer_queue(project, world.truth),
        "accepted": acceptance.accept,
    }
    with Project.create(folder / "it", world.NAMES, Settings(**audits.SETTINGS)) as project:
        crowd.add_rows(project, world.IMAGES)
    for stage, step in steps.items():
        with Project.open(folder / "it") as project:
            step(project)
        shutil.copytree(folder / "it", folder / stage)
    return folder
