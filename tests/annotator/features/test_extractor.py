import numpy as np
import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure
from annotator.crowd.desk import dealing, ratings
from annotator.features.extractor import Extractor
from annotator.intake.images import add_images
from annotator.jobs import ledger
from annotator.overview import status
from annotator.project.weights import checked_weights
from annotator.training.retrain import retrain
from annotator.worker import loop
from db.vocabulary import JobKind
from learning.features import text_tower
from learning.features.names import texts_for
from tests.support.crowd import everything, team
from tests.support.pictures import write_pictures


@pytest.fixture
def project(project, tmp_path):
    write_pictures(tmp_path / "pictures", 8)
    add_images(project, [tmp_path / "pictures"])
    return project


def test_without_a_download_people_rate_and_the_admin_is_told_the_ways_out(
    project, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    configure.change_settings(project, backbone="default", raters=1, hold_out_share=0)
    ledger.request(project, JobKind.FEATURES)
    loop.run_next(project)
    (failure,) = status.failure_notices(project)
    for words in ("rating goes on", "could not be downloaded", "--weights FILE", '"sky"'):
        assert words in failure

    (rater,) = team(project, 1)
    for strength in (0, 1):
        card = dealing.deal(project, rater).images[0]
        ratings.rate(project, rater, card.id, everything(project, strength))
    with pytest.raises(FivefoldError, match="could not be downloaded"):
        retrain(project)

    configure.change_settings(project, backbone="sky")
    assert retrain(project).model.trained_on == 2
    assert status.failure_notices(project) == []


def test_names_follow_the_attributes_and_their_prompts_and_are_kept_with_the_set(
    project, monkeypatch
):
    asked = []

    def encode(_, texts):
        asked.extend(texts)
        return np.array([[1, len(text)] for text in texts], np.float32)

    Extractor(project).fill()
    assert Extractor(project).name_vectors([1, 2]) is None
    monkeypatch.setattr("learning.features.names._file_with_tower", lambda _: "tower")
    monkeypatch.setattr(text_tower, "encode", encode)
    configure.set_prompts(project, {2: "a hazy road"})
    names = Extractor(project).name_vectors([2, 1])
    assert names[:, 1] / names[:, 0] == pytest.approx([11, 13.75, 7])
    np.testing.assert_array_equal(Extractor(project).name_vectors([1]), names[1:])
    assert sorted(asked) == sorted(["a hazy road", *texts_for("sunny"), "a photo"])


@pytest.mark.parametrize(
    ("backbone", "file", "message"),
    [
        ("fast", "~nobody-at-all/weights", "There is no file"),
        ("fast", "{folder}", "There is no file"),
        ("fast", "{folder}/notes.txt", "cannot be read as weights"),
        ("sky", "{folder}/notes.txt", "takes no file of weights"),
    ],
)
def test_a_file_of_weights_is_checked_when_it_is_named(tmp_path, backbone, file, message):
    (tmp_path / "notes.txt").write_text("no weights")
    with pytest.raises(FivefoldError, match=message):
        checked_weights(backbone, file.format(folder=tmp_path))
