"""An audit of schema 0003 orders whole images, and goes on under the terms that it was opened with.

The release with that schema wrote the archive: one project of `tests/support/audits.py` at four
moments, with two images of its sample removed, one right and one wrong. `about.json` has what that
release made of the audit, and `dataset.csv` is its export once the rest was rated.
"""

import json
import shutil

import pandas as pd
import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.report import report
from annotator.crowd.transactions import pending
from annotator.exports.exporter import Format, export
from annotator.project import Project
from tests.frozen import freeze
from tests.support import audits
from tests.support.audits import FOGGY, SUNNY, live, model_labelled, promised, questions
from tests.support.record import assert_state_follows


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.setattr("annotator.project.project._GAP_SECONDS", 0)
    shutil.unpack_archive(freeze.HERE / "audits_by_image.tar.xz", tmp_path)
    return tmp_path


def assert_accepted_as_released(project, released):
    kept, labelled, rest = promised(project), model_labelled(project), questions(project)
    assert json.loads((released / "about.json").read_text()) == {
        "sample": audits.sample(project),
        "cut": live(project).cut,
        "errors": kept.audit_errors,
        "bound": kept.bound,
        "audited": kept.audited,
        "model_labelled": labelled,
        "rest": sorted(rest),
    }
    assert model_labelled(project, SUNNY) == model_labelled(project, FOGGY) == labelled
    assert all(asked == [SUNNY, FOGGY] for asked in rest.values())
    outcome = report(project).outcome
    assert (outcome.model_labels, outcome.rest_answers) == (2 * len(labelled), 2 * len(rest))
    assert_state_follows(project)


@pytest.mark.parametrize("moment", ["open", "accepted", "half written", "half withdrawn"])
def test_it_ends_with_the_same_sample_cut_bound_and_labels(released, moment):
    with Project.open(released / moment) as project:
        assert_state_follows(project)
        if moment.startswith("half"):
            with pytest.raises(FivefoldError, match=f"still being {moment.split()[1]}"):
                promised(project)
            pending.apply(project)
        if moment in ("open", "half withdrawn"):
            assert model_labelled(project) == []
            audits.answer_queue(project)
            acceptance.accept(project)
        assert_accepted_as_released(project, released)

        acceptance.undo(project)
        assert (model_labelled(project), questions(project)) == ([], {})
        acceptance.accept(project)
        assert_accepted_as_released(project, released)

        audits.answer_queue(project)
        export(project, Format.DATASET, released / "now.csv")
    then, now = (pd.read_csv(released / name, dtype=str) for name in ("dataset.csv", "now.csv"))
    pd.testing.assert_frame_equal(now.iloc[:, : then.shape[1]], then)


def test_an_attribute_of_it_can_be_sent_back(released):
    about = json.loads((released / "about.json").read_text())
    with Project.open(released / "accepted") as project:
        acceptance.undo(project)
        acceptance.accept(project, send_back=[FOGGY])
        assert model_labelled(project, SUNNY) == about["model_labelled"]
        assert model_labelled(project, FOGGY) == []
        assert (live(project).cut, promised(project).bound) == (about["cut"], about["bound"])
