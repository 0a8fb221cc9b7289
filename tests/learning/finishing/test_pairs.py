from dataclasses import replace

import numpy as np
import pytest

from learning.finishing.pairs import plan_audit, rank_pairs

EVEN = np.full(2, 0.5)


def typical(candidates):
    """One attribute, of which a calibrated model gets nine labels in ten right."""
    probabilities = np.random.default_rng(0).beta(0.4, 1.6, (candidates, 1)) / 2
    return probabilities, np.ones((candidates, 1), bool), np.array([0.1])


def test_unanswered_pairs_are_ranked_from_the_surest_down(rng):
    probabilities = np.float32([[0.6, 0.01], [0.5, 0.9], [np.nan, 0.2]])
    unanswered = np.array([[True, True], [False, True], [True, True]])
    ranks = rank_pairs(probabilities, unanswered, EVEN, rng)
    assert ranks.tolist() == [[3, 0], [-1, 1], [4, 2]]
    assert ranks.dtype == np.int32


def test_a_doubt_about_a_rare_attribute_comes_after_a_larger_one_about_a_common_one(rng):
    ranks = rank_pairs(np.float32([[0.05, 0.2]]), np.ones((1, 2), bool), np.array([0, 0.5]), rng)
    assert ranks.tolist() == [[1, 0]]


def test_ties_fall_at_random(rng):
    tied = np.zeros((500, 2), np.float32)
    ranks = rank_pairs(tied, np.ones((500, 2), bool), EVEN, rng).ravel()
    assert sorted(ranks) == list(range(1000))
    assert abs(np.corrcoef(ranks, np.arange(1000))[0, 1]) < 0.1


def test_a_sure_model_gets_the_smallest_audit_that_can_prove_anything():
    def design(candidates, images, max_error):
        sure = np.zeros((candidates, 2)), np.ones((candidates, 2), bool), EVEN
        return plan_audit(*sure, images, max_error, 0.04).design

    smallest = design(4000, 5000, 0.05)
    assert (smallest.sample, smallest.tolerated) == (50, 0)
    assert replace(smallest, sample=49).tolerated == -1
    assert design(10, 10, 0.05).sample == 10


def test_with_no_candidate_there_is_nothing_to_audit():
    plan = plan_audit(np.zeros((0, 2)), np.zeros((0, 2), bool), EVEN, 100, 0.05, 0.04)
    assert plan.design.sample == plan.audit_answers == plan.model_answers == 0


def test_a_plan_accounts_for_every_unanswered_pair(rng):
    unanswered = rng.random((3000, 2)) < 0.7
    unanswered[:, 0] = True
    plan = plan_audit(rng.beta(0.1, 0.1, (3000, 2)), unanswered, EVEN, 3000, 0.05, 0.04)
    total = plan.audit_answers + plan.rest_answers + plan.model_answers
    assert total == pytest.approx(unanswered.sum())
    unsampled = 3000 - plan.design.sample
    assert plan.rest_answers / 2 < plan.rest_images < plan.rest_answers
    assert unsampled - plan.rest_images < plan.model_images < unsampled


def test_a_poor_model_is_not_audited_on_most_of_the_pool_for_a_trifle():
    toss_ups = np.full((20_000, 1), 0.5), np.ones((20_000, 1), bool), EVEN[:1]
    assert plan_audit(*toss_ups, 20_000, 0.05, 0.04).design.sample < 10_000


def test_an_audit_does_not_outgrow_the_budget():
    assert plan_audit(*typical(50_000), 50_000, 0.05, 0.04).design.sample > 500
    assert 250 < plan_audit(*typical(50_000), 50_000, 0.05, 0.04, 300).design.sample <= 300
