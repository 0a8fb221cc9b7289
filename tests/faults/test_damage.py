"""A damaged file is never read as a result. Features mend themselves; a retrain mends a model."""

import numpy as np
import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.finishing import audit_opening
from annotator.exports.exporter import Format, export
from annotator.features.inventory import Inventory
from annotator.insights import activations, doubts, pool_map, reasons, scores
from annotator.insights.stored import ActivationMaps, CrossValidated, MapLayout
from annotator.intake.labels import add_labels
from annotator.overview import status
from annotator.project.trained_models import PREDICTIONS_FILE, WEIGHTS_FILE, Predictions
from annotator.training.predictor import Predictor
from annotator.training.retrain import retrain, retrain_on_ready_features
from benchmarks.kills.sites import IMAGES
from learning.features.encoder import PROJECTION_FILE
from tests.support.damage import DAMAGES, cut_short, flip_a_bit, overwrite, unopenable
from tests.support.pictures import write_pictures


@pytest.fixture
def project(site):
    with site.open() as opened:
        yield opened


def file_of(project, name):
    (file,) = project.folder.glob(f"*/*/{name}")
    return file


def smallest_chunk(project):
    return min(project.folder.glob("features/*/*.npz"), key=lambda file: file.stat().st_size)


def predict(project):
    photos = write_pictures(project.folder.with_name("other photos"), 1, seed=1)
    return list(Predictor(project).rows(photos, pytest.fail))


def export_predictions(project):
    export(project, Format.PREDICTIONS, project.folder.with_name("predictions.csv"))


def audit(project):
    with project.read_as_stored() as session:
        audit_opening.load_candidates(project, session)


def draw_the_map(project):
    assert pool_map.points(project, scores.latest(project), 0) is not None


def list_the_doubts(project):
    assert doubts.find(project, scores.latest(project))


def show_where_it_looks(project):
    assert activations.activation_images(project, scores.latest(project), 0)


READERS = {
    WEIGHTS_FILE: [predict],
    PROJECTION_FILE: [predict],
    PREDICTIONS_FILE: [predict, export_predictions, audit, draw_the_map, list_the_doubts],
    MapLayout.FILE: [draw_the_map],
    ActivationMaps.FILE: [show_where_it_looks],
    CrossValidated.FILE: [list_the_doubts],
}
ESSENTIAL = WEIGHTS_FILE, PROJECTION_FILE, PREDICTIONS_FILE  # a model may well lack the others


@pytest.mark.parametrize("name", READERS)
def test_whatever_reads_a_damaged_file_says_so_and_asks_for_a_retrain(project, name):
    file = file_of(project, name)
    intact = file.read_bytes()
    for damage in DAMAGES if name in ESSENTIAL else (cut_short, overwrite, flip_a_bit):
        damage(file)
        for read in READERS[name]:
            with pytest.raises(FivefoldError, match=r"damaged.*\. Retrain"):
                read(project)
        file.write_bytes(intact)


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_cannot_be_read_for_now_does_not_pass_for_damaged(project, name):
    with unopenable(file_of(project, name)):
        for read in READERS[name]:
            with pytest.raises(FivefoldError, match=f"{name} could not be read"):
                read(project)
    assert Inventory(project).missing() == []


def test_a_retrain_that_cannot_read_the_features_keeps_them_and_says_why(project):
    before = sorted(project.folder.glob("features/*/*"))
    for file in (file_of(project, PROJECTION_FILE), smallest_chunk(project)):
        with unopenable(file), pytest.raises(FivefoldError, match="could not be read"):
            retrain(project)
        assert f"were. {file} could not be read" in status.failure_notices(project)[0]
    assert sorted(project.folder.glob("features/*/*")) == before


def test_one_retrain_mends_every_file(project):
    for name in READERS:
        flip_a_bit(file_of(project, name))
    assert not any(pick.why for pick in reasons.chosen(project, 1))
    retrain(project)
    for read in {read for readers in READERS.values() for read in readers}:
        read(project)


def test_a_retrain_mends_a_model_whose_backbone_has_other_weights_now(project, monkeypatch):
    monkeypatch.setattr("learning.features.backbones.cnn._digest", lambda trunk: "of other weights")
    with pytest.raises(FivefoldError, match=r"have changed\. Retrain"):
        predict(project)
    retrain(project)
    assert predict(project)


def test_a_retrain_computes_a_damaged_chunk_again_and_learns_what_it_would_have(project):
    undisturbed = Predictions.load(project, scores.latest(project))
    flip_a_bit(smallest_chunk(project))
    mended = Predictions.load(project, retrain_on_ready_features(project).model)
    known = np.isin(undisturbed.image_ids, mended.image_ids)
    np.testing.assert_allclose(mended.probabilities, undisturbed.probabilities[known], atol=0.01)


@pytest.mark.parametrize("damage", [each for each in DAMAGES if each is not flip_a_bit])
def test_the_worker_finds_that_a_chunk_it_cannot_list_is_to_be_computed(project, damage):
    assert Inventory(project).missing() == []
    damage(smallest_chunk(project))
    assert 0 < len(Inventory(project).missing()) < IMAGES


def test_predictions_that_can_no_longer_be_recognised_are_still_not_taken_for_labels(project):
    export_predictions(project)
    flip_a_bit(file_of(project, PREDICTIONS_FILE))
    with pytest.raises(FivefoldError, match="looks like a model's predictions"):
        add_labels(project, project.folder.with_name("predictions.csv"))
