"""What every classifier promises: a project's methods, and the benchmarks' comparisons."""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from benchmarks.methods.papers.comparisons import COMPARISONS
from learning.default_model import head_training
from learning.device import chosen_device
from learning.features.arrays import Features
from learning.metrics import score
from learning.models.contract import HasActivationMaps, HasCrossValidation
from learning.models.model import Model, TrainingData
from learning.models.registry import METHODS
from learning.models.targets import Targets
from learning.papers.cnn_rnn import training
from learning.papers.cnn_rnn.classifier import PaperCnnRnn

CLASSIFIERS = METHODS | COMPARISONS
RATED = 100

pytestmark = pytest.mark.parametrize("name", CLASSIFIERS)


def use_device(monkeypatch, device):
    for module in [module for key, module in sys.modules.items() if key.startswith("learning.")]:
        if "chosen_device" in vars(module):
            monkeypatch.setattr(module, "chosen_device", lambda: torch.device(device))


@pytest.fixture(autouse=True)
def _quickly_on_the_cpu(monkeypatch):
    use_device(monkeypatch, "cpu")
    # At its own rate, the paper's head takes a thousand steps to learn anything.
    monkeypatch.setattr(training, "RATE", 2e-2)
    monkeypatch.setattr(PaperCnnRnn, "most_periods", 4)


@pytest.fixture
def _barely_trained(monkeypatch):
    """For the promises that hold however little a network has learned."""
    monkeypatch.setattr(head_training, "MAX_STEPS", 2)
    monkeypatch.setattr(training, "PERIOD", 2)
    monkeypatch.setattr(PaperCnnRnn, "most_periods", 1)


def easy_task(count, seed=0):
    """Two attributes that come alone, together or not at all, and show in all the features."""
    rng = np.random.default_rng(seed)
    labels = rng.random((count, 2)) < [0.4, 0.55]
    shapes = [(count, 6, 2, 3), (count, 12), (count, 0), (count, 0)]
    maps, pooled, *absent = (0.3 * rng.standard_normal(shape) for shape in shapes)
    maps[:, :2] += 2 * labels[:, :, None, None] - 1
    pooled += (2 * labels - 1).repeat(6, axis=1)
    return Features(*(array.astype(np.float16) for array in (maps, pooled, *absent))), labels


def settled(labels):
    return Targets(np.float32(np.where(labels, 0.85, 0.1)), np.ones(labels.shape, np.float32))


def training_data_of(count, unrated=10):
    features, labels = easy_task(count)
    return TrainingData(features, settled(labels), easy_task(unrated, seed=1)[0])


NEW, NEW_LABELS = easy_task(70, seed=2)


@cache
def taught(name):
    steps = []
    data = training_data_of(RATED, unrated=40)
    return Model.train(data, CLASSIFIERS[name], progress=lambda *step: steps.append(step)), steps


def says(model, features=NEW):
    return np.column_stack(list(vars(model.predict(features)).values()))


def assert_sound(prediction, images, attributes):
    shapes = [(images, attributes), (images, attributes), (images,)]
    for array, shape in zip(vars(prediction).values(), shapes, strict=True):
        assert (array.shape, array.dtype) == (shape, np.float32)
        assert np.all((array >= 0) & (array <= 1))
    np.testing.assert_array_equal(prediction.strengths >= 0.5, prediction.probabilities >= 0.5)


def test_it_learns_an_easy_task_with_strengths_on_the_labels_side(name):
    prediction = taught(name)[0].predict(NEW)
    assert_sound(prediction, len(NEW), 2)
    assert score(NEW_LABELS, prediction.probabilities).macro_f1 > 0.95


def test_progress_never_goes_back_and_reaches_its_total(name):
    shares = [done / total for done, total in taught(name)[1]] or [1]
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_each_image_is_predicted_without_regard_to_the_others(name):
    model, _ = taught(name)
    together = says(model)
    for rows in ([5], [69, 3, 3, 40]):
        np.testing.assert_allclose(says(model, NEW.take(rows)), together[rows], atol=1e-4)


def test_known_labels_leave_their_own_cells_and_other_images_as_they_are(name):
    model, weights = taught(name)[0], np.zeros(NEW_LABELS.shape, np.float32)
    weights[:30, 0] = weights[:10, 1] = 1
    known = Targets(np.float32(np.where(weights, ~NEW_LABELS, np.nan)), weights)
    plain, given = model.predict(NEW), model.predict(NEW, known)
    assert_sound(given, len(NEW), 2)
    given.probabilities[10:30, 1] = plain.probabilities[10:30, 1]
    np.testing.assert_array_equal(given.probabilities, plain.probabilities)
    assert_sound(model.predict(NEW.take([]), known.take([])), 0, 2)


def test_no_image_gives_an_empty_prediction(name):
    assert_sound(taught(name)[0].predict(NEW.take([])), 0, 2)


def test_a_saved_model_is_the_same_model(name, monkeypatch, tmp_path):
    """A safetensors file holds arrays of numbers and nothing else, so nothing is pickled."""
    monkeypatch.setitem(METHODS, name, CLASSIFIERS[name])
    model, _ = taught(name)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert type(loaded.classifier) is CLASSIFIERS[name]
    np.testing.assert_allclose(says(loaded), says(model), atol=1e-6)


def test_what_it_offers_beyond_the_contract_agrees_with_the_labels(name):
    model, _ = taught(name)
    assert isinstance(model.classifier, HasActivationMaps) == name.startswith("cnn-rnn")
    if isinstance(model.classifier, HasActivationMaps):
        activations = model.classifier.activations(model.preprocessor.transform(NEW))
        assert activations.shape == (len(NEW), 2, 2, 3)
        for sums, labels in zip(activations.sum(axis=(2, 3)).T, NEW_LABELS.T, strict=True):
            assert sums[labels].min() > sums[~labels].mean()
    if isinstance(model.classifier, HasCrossValidation):
        assert score(easy_task(RATED)[1], model.classifier.cross_validated).macro_f1 > 0.95


def test_one_sided_attributes_are_predicted_on_their_side(name):
    data = replace(training_data_of(RATED), targets=settled(np.tile([False, True], (RATED, 1))))
    prediction = Model.train(data, CLASSIFIERS[name]).predict(NEW)
    assert_sound(prediction, len(NEW), 2)
    assert np.all((prediction.probabilities >= 0.5) == [False, True])


@pytest.mark.usefixtures("_barely_trained")
@pytest.mark.parametrize(
    ("images", "attributes", "unrated"),
    [(1, 1, 0), (1, 3, 10), (12, 2, 0), (3, 64, 4)],
    ids=["one image in all", "one rated image", "no unrated images", "64 attributes"],
)
def test_the_smallest_and_widest_projects_train(name, rng, images, attributes, unrated):
    targets = settled(rng.random((images, attributes)) < 0.5)
    model = Model.train(
        replace(training_data_of(images, unrated), targets=targets), CLASSIFIERS[name]
    )
    assert_sound(model.predict(NEW.take(range(5))), 5, attributes)


@pytest.mark.usefixtures("_barely_trained")
def test_equal_images_with_opposite_labels_train(name):
    same = NEW.take([0] * 4)
    data = TrainingData(same, settled(np.eye(2, dtype=bool).repeat(2, axis=0)), same)
    assert_sound(Model.train(data, CLASSIFIERS[name]).predict(NEW), len(NEW), 2)


@pytest.mark.usefixtures("_barely_trained")
def test_a_masked_strength_has_no_effect(name, rng):
    data, known = training_data_of(16), rng.random((16, 2)) < 0.7

    def with_filler(filler):
        strengths = np.float32(np.where(known, data.targets.strengths, filler))
        masked = replace(data, targets=Targets(strengths, np.float32(known)))
        return says(Model.train(masked, CLASSIFIERS[name]))

    np.testing.assert_array_equal(with_filler(1), with_filler(np.nan))


@pytest.mark.usefixtures("_barely_trained")
def test_the_seed_alone_decides_the_model(name):
    def after(global_seed):
        np.random.seed(global_seed)
        state = torch.manual_seed(global_seed).get_state()
        model = Model.train(training_data_of(16), CLASSIFIERS[name], seed=3)
        assert torch.equal(torch.get_rng_state(), state)
        return says(model)

    np.testing.assert_array_equal(after(1), after(2))


@pytest.mark.usefixtures("_barely_trained")
def test_no_tensor_is_left_on_another_device(name, monkeypatch):
    """The meta device refuses to mix with the CPU, as a GPU does, but has no values to return."""
    fetched_from = set()

    def fetch(tensor, *, force=False):
        assert force, "a GPU's tensor is no array until it is copied"
        fetched_from.add(tensor.device.type)
        return np.ones(tensor.shape, np.float32)

    use_device(monkeypatch, "meta")
    monkeypatch.setattr(torch.Tensor, "numpy", fetch)
    model = Model.train(training_data_of(4), CLASSIFIERS[name])
    loaded = replace(model, classifier=CLASSIFIERS[name].from_arrays(model.classifier.arrays()))
    for one in (model, loaded):
        assert_sound(one.predict(NEW.take([0, 1])), 2, 2)
    assert fetched_from == ({"meta"} if hasattr(model.classifier, "head") else set())


@pytest.mark.skipif(chosen_device().type == "cpu", reason="needs a GPU")
def test_it_learns_on_a_gpu_and_says_the_same_on_the_cpu(name, monkeypatch):
    with monkeypatch.context() as patch:
        use_device(patch, chosen_device())
        model = Model.train(training_data_of(RATED), CLASSIFIERS[name])
    assert score(NEW_LABELS, model.predict(NEW).probabilities).macro_f1 > 0.95
    on_cpu = replace(model, classifier=CLASSIFIERS[name].from_arrays(model.classifier.arrays()))
    np.testing.assert_allclose(says(on_cpu), says(model), atol=0.01)
