import numpy as np
from sklearn.svm import SVC

from learning.metrics import calibration_error
from learning.models.model import Model, TrainingData
from learning.papers.semi_supervised import svm
from learning.papers.semi_supervised.svm import Svm, as_targets


def test_the_arrays_decide_as_scikit_learn_does_from_the_known_cells(rng):
    images, new = rng.standard_normal((80, 3)), rng.standard_normal((1100, 3))
    labels, known = images[:, :2] + rng.normal(0, 0.5, (80, 2)) > 0, rng.random((80, 2)) < 0.8
    machine = Svm.fit_points(images, as_targets(labels, known), rng)
    for margins, rows, column in zip(machine.margins(new).T, known.T, labels.T, strict=True):
        reference = SVC(C=Svm.penalty, gamma=machine.gamma).fit(images[rows], column[rows])
        np.testing.assert_allclose(margins, reference.decision_function(new), atol=0.01)


def test_its_chances_mean_about_what_they_say(rng):
    images = rng.standard_normal((2300, 2))
    labels = images + rng.normal(0, 1, images.shape) > 0
    machine = Svm.fit_points(images[:300], as_targets(labels[:300], np.ones((300, 2))), rng)
    assert calibration_error(labels[300:], machine.chances(images[300:])) < 0.05


def test_of_very_many_images_it_keeps_a_sample(make_features, rng, monkeypatch):
    monkeypatch.setattr(svm, "MOST_RATED", 10)
    targets = as_targets(rng.random((40, 2)) < 0.5, np.ones((40, 2)))
    assert len(Model.train(TrainingData(make_features(40), targets), Svm).classifier.supports) == 10
