import numpy as np
import pytest

from learning.models.model import Model, Preprocessor, TrainingData, UnreadableModelError
from learning.models.targets import Targets
from learning.storage import array_files


def ones(images, attributes=1):
    return Targets(*np.ones((2, images, attributes), np.float32))


@pytest.mark.parametrize("shown_in", ["pooled", "attended", "earlier"])
def test_the_unrated_let_the_embedding_tell_images_apart(make_features, rng, shown_in):
    features, kinds = make_features(100), rng.integers(2, size=100)
    for name in ("pooled", "attended", "earlier"):
        array = getattr(features, name)
        array[:] = 0.1 * array + 2 * kinds[:, None] - 1 if name == shown_in else 1
    vectors = (
        Preprocessor.fit(TrainingData(features.take([0]), ones(1), features))
        .transform(features)
        .vectors
    )
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(vectors @ vectors[0] > 0, kinds == kinds[0])


def test_data_that_cannot_be_trained_on_is_refused(make_features):
    with pytest.raises(ValueError, match="3 images but 2 rows"):
        TrainingData(make_features(3), ones(2))
    with pytest.raises(ValueError, match="one known strength of each"):
        TrainingData(make_features(0), ones(0))
    with pytest.raises(ValueError, match="one known strength of each"):
        TrainingData(make_features(1), Targets(np.float32([[1, 1]]), np.float32([[1, 0]])))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    array_files.save(tmp_path / "other", {"weights": np.zeros(1)})
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:20])
    for name in ("other", "cut", "missing"):
        with pytest.raises(UnreadableModelError, match="Retrain"):
            Model.load(tmp_path / name)
