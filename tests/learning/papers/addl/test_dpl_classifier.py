import numpy as np

from learning.models.model import Model, TrainingData
from learning.models.targets import Targets
from learning.papers.addl.dpl_classifier import DplClassifier


def test_the_smallest_residual_wins_even_between_opposite_classes(make_features):
    labels = np.eye(2, dtype=np.float32)[np.arange(120) % 2]
    features = make_features(120, attended=0)
    features.pooled[:] += 4 * (labels[:, :1] - labels[:, 1:])
    data = TrainingData(features.take(range(60)), Targets(labels[:60], np.ones_like(labels[:60])))
    model = Model.train(data, DplClassifier)

    given = model.predict(features).probabilities >= 0.5

    residuals = model.classifier.residuals(model.preprocessor.transform(features))[:, :, 1]
    np.testing.assert_array_equal(given, np.eye(2)[residuals.argmin(axis=1)])
    assert np.mean(given[60:] == labels[60:]) > 0.95
