import pytest

from annotator.insights import scores
from annotator.jobs import ledger
from annotator.project.trained_models import latest_model
from db.vocabulary import JobKind
from tests.support import taught

COVERAGE = (
    'That is the mean over 1 attribute. Left out, with no positive image in the hold-out: "never".'
)


@pytest.fixture
def project(tmp_path_factory, tmp_path):
    with taught.copy_of_project(tmp_path_factory, tmp_path / "project") as copy:
        yield copy


def test_a_retrains_summary_says_what_the_average_covers(project):
    assert COVERAGE in ledger.latest(project, JobKind.RETRAIN).outcome


def test_a_zero_that_an_earlier_version_stored_for_an_absent_attribute_is_not_shown(project):
    with project.write() as session:
        model = latest_model(session)
        stored = model.details["scores"] | {"f1": [0.9, 0.0], "macro_f1": 0.45}
        model.details = model.details | {"scores": stored, "interval": [0.3, 0.6]}
    model = scores.latest(project)
    assert scores.headline(project, model) == f"Macro-F1 is 0.900. {COVERAGE}"
    assert scores.by_attribute(project, model)["f1"].isna().tolist() == [False, True]
    curve = scores.curve(project)
    assert curve.iloc[-1][["attributes", "f1"]].tolist() == [1, 0.9]
    assert curve["low"].isna().tolist() == [False, True]
