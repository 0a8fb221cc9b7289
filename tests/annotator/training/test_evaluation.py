import pytest
from sqlalchemy import update

from annotator.insights import scores
from annotator.training.retrain import retrain
from db.tables import FeatureSet, TrainedModel
from tests.support import taught


@pytest.fixture
def project(tmp_path_factory, tmp_path):
    with taught.copy_of_project(tmp_path_factory, tmp_path / "project") as copy:
        yield copy


def test_the_gain_is_measured_against_the_model_of_half_the_images(project):
    model, curve = scores.latest(project), scores.curve(project)
    assert model.details["since"]["trained_on"] == curve["images"][0] < model.trained_on
    assert model.details["since"]["scored_on"] == model.scored_on > curve["scored_on"][0]
    assert curve.iloc[-1][["low", "high"]].tolist() == model.details["interval"]


@pytest.mark.parametrize(
    ("method", "backbone", "is_compared"),
    [("cnn-rnn", "fast", True), ("dpl", "fast", False), ("cnn-rnn", "halves", False)],
)
def test_a_model_of_the_first_release_is_compared_if_it_had_the_same_method_and_backbone(
    project, method, backbone, is_compared
):
    with project.write() as session:
        session.add(
            FeatureSet(id=0, key="", backbone=backbone, backbone_fingerprint="", images_then=0)
        )
        session.flush()
        details = session.get_one(TrainedModel, 1).details | {"recipe": [method, backbone]}
        del details["method"]
        session.execute(
            update(TrainedModel).filter_by(id=1).values(details=details, feature_set_id=0)
        )
    assert (retrain(project).model.details["since"] is not None) is is_compared
