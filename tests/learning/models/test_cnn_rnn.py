import numpy as np
import pytest
import safetensors.numpy
import torch

from learning.device import best_device
from learning.metrics import score
from learning.models import cnn_rnn
from learning.models.cnn_rnn import Model, train
from learning.models.targets import Targets


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setattr(cnn_rnn, "best_device", lambda: torch.device("cpu"))


def settled(labels):
    return Targets(np.float32(np.where(labels, 0.85, 0.1)), np.ones(labels.shape, np.float32))


@pytest.fixture
def make_task(make_features, rng):
    """Features that show three attributes in their maps, their pooled vectors, or both."""

    def make(count, *, in_maps=True, in_pooled=True):
        labels = rng.random((count, 3)) < [0.3, 0.4, 0.4]
        labels[:, 2] |= labels[:, 0]
        features = make_features(count)
        features.maps[:, :3] += 3 * in_maps * labels[:, :, None, None]
        features.pooled[:] *= 0.1 * in_pooled
        features.pooled[:, :3] += in_pooled * (2 * labels - 1)
        return features, labels

    return make


@pytest.mark.parametrize("hidden_from", ["in_maps", "in_pooled"])
def test_either_path_alone_learns_to_label_new_images(make_task, hidden_from):
    features, labels = make_task(300, **{hidden_from: False})
    model = train(features.take(range(200)), settled(labels[:200]))
    assert model.order[0] == 2, "the attribute that another implies is predicted first"
    assert score(labels[200:], model.predict(features.take(range(200, 300)))).macro_f1 > 0.95


@pytest.mark.parametrize(("images", "attributes"), [(1, 1), (1, 3), (2, 64), (33, 2)])
def test_the_smallest_and_widest_projects_train(make_features, rng, images, attributes):
    features = make_features(images + 5, attended=0, side=2)
    model = train(features.take(range(images)), settled(rng.random((images, attributes)) < 0.5))
    probabilities = model.predict(features)
    assert (probabilities.shape, probabilities.dtype) == ((images + 5, attributes), np.float32)
    assert np.all((probabilities >= 0) & (probabilities <= 1))
    assert sorted(model.order) == list(range(attributes))
    np.testing.assert_allclose(np.linalg.norm(model.embed(features), axis=1), 1, rtol=1e-5)
    assert model.predict(features.take([])).shape == (0, attributes)


def test_attributes_never_seen_always_seen_and_never_rated(make_features):
    strengths = np.tile(np.float32([0.2, 0.8, np.nan]), (100, 1))
    model = train(make_features(100), Targets(strengths, np.float32(np.isfinite(strengths))))
    never, always, unknown = model.predict(make_features(50)).T
    assert never.max() < 0.2
    assert always.min() > 0.8
    assert np.all(unknown == 0.5)


def test_a_masked_strength_has_no_effect(make_task, rng):
    features, labels = make_task(20)
    known = rng.random(labels.shape) < 0.7
    first, second = (
        train(features, Targets(np.float32(np.where(known, labels, filler)), np.float32(known)))
        for filler in (0, 1)
    )
    np.testing.assert_array_equal(first.predict(features), second.predict(features))


def test_the_seed_alone_decides_the_model(make_task):
    features, labels = make_task(20)

    def predictions(seed, torch_seed):
        state = torch.manual_seed(torch_seed).get_state()
        model = train(features, settled(labels), seed=seed)
        assert torch.equal(torch.get_rng_state(), state)
        return model.predict(features)

    first = predictions(seed=1, torch_seed=1)
    assert np.array_equal(first, predictions(seed=1, torch_seed=2))
    assert not np.array_equal(first, predictions(seed=2, torch_seed=1))


def test_the_pool_lets_the_embedding_tell_apart_what_is_not_yet_rated(make_task):
    features, labels = make_task(100)
    vectors = train(features.take([0]), settled(labels[:1]), pool=features).embed(features)
    nearest = np.argmax(vectors @ vectors.T - 2 * np.eye(100), axis=1)
    assert np.mean(labels[nearest] == labels) > 0.9


def test_progress_counts_every_step_up_to_the_total(make_task):
    features, labels = make_task(5)
    calls = []
    train(features, settled(labels), progress=lambda *call: calls.append(call))
    assert calls
    assert calls == [(step + 1, len(calls)) for step in range(len(calls))]


def test_a_saved_model_is_the_same_model(make_task, tmp_path):
    features, labels = make_task(20)
    model = train(features, settled(labels))
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert (loaded.order, loaded.device) == (model.order, "cpu")
    np.testing.assert_array_equal(loaded.predict(features), model.predict(features))
    np.testing.assert_array_equal(loaded.embed(features), model.embed(features))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    safetensors.numpy.save_file({"weights": np.zeros(1)}, tmp_path / "other")
    with pytest.raises(ValueError, match="not a model"):
        Model.load(tmp_path / "other")


def test_features_that_do_not_match_are_refused(make_features):
    targets = settled(np.ones((2, 1), bool))
    with pytest.raises(ValueError, match="3 images but 2 rows"):
        train(make_features(3), targets)
    with pytest.raises(ValueError, match="at least one image"):
        train(make_features(0), settled(np.ones((0, 1), bool)))
    with pytest.raises(ValueError, match="another feature set"):
        train(make_features(2), targets).predict(make_features(2, side=4))


def test_every_tensor_goes_to_the_device_of_the_model(make_task, monkeypatch, tmp_path):
    """The meta device refuses to mix with the CPU, as a GPU does, but has no values to return."""
    monkeypatch.setattr(cnn_rnn, "best_device", lambda: torch.device("meta"))
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: torch.ones(self.shape, dtype=self.dtype))
    features, labels = make_task(4)
    model = train(features, settled(labels[:, :2]))
    model.save(tmp_path / "model")
    for one in (model, Model.load(tmp_path / "model")):
        assert one.device == "meta"
        assert one.predict(features).shape == (4, 2)


@pytest.mark.skipif(best_device().type == "cpu", reason="needs a GPU")
def test_a_model_learns_on_a_gpu_and_says_the_same_on_the_cpu(make_task, monkeypatch, tmp_path):
    features, labels = make_task(200, in_pooled=False)
    with monkeypatch.context() as patch:
        patch.setattr(cnn_rnn, "best_device", best_device)
        model = train(features, settled(labels))
    assert model.device == best_device().type
    assert score(labels, model.predict(features)).macro_f1 > 0.95
    model.save(tmp_path / "model")
    on_cpu = Model.load(tmp_path / "model")
    np.testing.assert_allclose(on_cpu.predict(features), model.predict(features), atol=0.01)
