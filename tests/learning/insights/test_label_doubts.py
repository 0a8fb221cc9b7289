import numpy as np

from learning.insights.label_doubts import likely_label_errors


def test_a_label_is_doubted_where_the_model_is_sure_of_the_opposite():
    labels = np.array([1, 1, 1, 1, 0, 0, 0, 0], bool)
    chances = np.array([0.95, 0.9, 0.2, 0.02, 0.05, 0.1, 0.8, 0.97])
    assert np.flatnonzero(likely_label_errors(labels, chances)).tolist() == [3, 7]


def test_a_rare_attribute_that_the_model_has_not_learnt_is_not_doubted_for_being_rare():
    labels = np.arange(100) < 3
    assert not likely_label_errors(labels, np.where(labels, 0.06, 0.03)).any()
