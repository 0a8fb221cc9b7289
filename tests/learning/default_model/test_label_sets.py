from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp, softmax

from learning.default_model.label_sets import Evidence, Likelihood, posterior, set_probability

SETS = np.array(list(product([False, True], repeat=4)))
SIZES = np.minimum(SETS.sum(axis=1), 2)
EARNED = np.hstack([np.eye(3)[SIZES], SETS & (SIZES == 2)[:, None]])


def log_chances(logits, bonuses):
    """(N, 16), by listing every set of four labels."""
    energies = logits @ SETS.T + EARNED @ bonuses
    return energies - logsumexp(energies, axis=1, keepdims=True)


def test_the_closed_forms_equal_the_sums_over_all_sets(rng):
    logits, bonuses = rng.normal(0, 4, (16, 4)), rng.normal(0, 3, 7)
    chances, belief = np.exp(log_chances(logits, bonuses)), posterior(logits, bonuses)
    np.testing.assert_allclose(belief.marginals, chances @ SETS, atol=1e-9)
    np.testing.assert_allclose(belief.earned, chances @ EARNED, atol=1e-9)
    np.testing.assert_allclose(
        set_probability(SETS, logits, bonuses), chances.diagonal(), atol=1e-9
    )


def test_the_bonuses_lead_from_independent_attributes_to_classes(rng):
    logits = rng.normal(0, 1, (5, 4))
    np.testing.assert_allclose(posterior(logits, np.zeros(7)).marginals, expit(logits))
    as_classes = posterior(logits, np.array([-10, 10, -10, 0, 0, 0, 0])).marginals
    np.testing.assert_allclose(as_classes, softmax(logits, axis=1), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bonuses", list(product([-50, 50], repeat=4)))
def test_extreme_values_still_give_chances(bonuses):
    logits = np.array([[-500] * 64, [500] * 64, [500] + [-500] * 63])
    bonuses = np.repeat(np.array(bonuses, float), [1, 1, 1, 64])
    some_known = Evidence(logits < 0, np.tile(np.arange(64) < 2, (3, 1)))
    for found in (posterior(logits, bonuses), some_known.posterior(logits, bonuses)):
        assert np.all((found.marginals >= 0) & (found.marginals <= 1))


@pytest.fixture
def problem(rng):
    known = rng.random((12, 4)) < 0.7
    known[0], known[1] = True, False
    return (
        rng.random((12, 4)),
        known,
        rng.random(12),
        rng.normal(0, 2, (12, 4)),
        rng.normal(0, 2, 7),
    )


def test_the_loss_sums_out_unknown_labels_and_averages_over_soft_ones(problem):
    soft, known, weights, logits, bonuses = problem
    expected = 0
    for row, logs in enumerate(log_chances(logits, bonuses)):
        seen = SETS[:, known[row]]
        for labels in {tuple(labels) for labels in seen}:
            share = np.where(labels, soft[row, known[row]], 1 - soft[row, known[row]]).prod()
            expected -= weights[row] * share * logsumexp(logs[(seen == labels).all(axis=1)])
    assert Likelihood(soft, known, weights).loss(logits, bonuses).value == pytest.approx(expected)


def test_known_labels_leave_only_the_sets_that_agree_with_them(problem):
    soft, known, _, logits, bonuses = problem
    labels = soft > 0.5
    agrees = ((labels[:, None] == SETS) | ~known[:, None]).all(axis=2)
    chances = softmax(np.where(agrees, log_chances(logits, bonuses), -np.inf), axis=1)
    found = Evidence(labels, known).posterior(logits, bonuses)
    np.testing.assert_allclose(found.marginals, chances @ SETS, atol=1e-6)


def test_the_gradient_is_the_slope_of_the_loss(problem):
    *data, logits, bonuses = problem
    likelihood = Likelihood(*data)
    slopes = approx_fprime(
        np.append(logits, bonuses), lambda v: likelihood.loss(v[:-7].reshape(12, 4), v[-7:]).value
    )
    loss = likelihood.loss(logits, bonuses)
    np.testing.assert_allclose(np.append(loss.by_logits, loss.by_bonuses), slopes, atol=1e-5)
