from dataclasses import replace

import numpy as np
import pytest

from learning.finishing.extrapolation import USUAL_EXPONENT, after_training, learning_curve_exponent
from learning.finishing.planning import ErrorProfile, plan_audit


def typical(candidates):
    """A calibrated model that gets about nine label sets in ten right."""
    return ErrorProfile.of(1 - np.random.default_rng(0).beta(0.4, 3.6, candidates))


def test_an_audit_has_200_images_and_three_for_each_allowed_share_or_else_all():
    def size(candidates, images, max_error, risk=0.05):
        return plan_audit(ErrorProfile.of(np.ones(candidates)), images, max_error, risk).design

    assert size(4000, 5000, 0.05).sample == 200
    assert size(4000, 5000, 0.005).sample == 480
    assert size(150, 5000, 0.05).sample == 150
    assert size(1000, 1000, 0.0001).sample == 1000
    assert size(4000, 5000, 0.005, risk=0.001).tolerated == 0


@pytest.mark.parametrize("candidates", [2500, 4400])
def test_no_other_size_is_expected_to_save_more(candidates):
    doubts = typical(candidates)
    best = plan_audit(doubts, candidates + 600, 0.03, 0.04)
    others = (replace(best.design, sample=size) for size in range(200, candidates, 7))
    assert best.design.sample > 200
    assert max(map(doubts.expected_labelled, others)) <= best.labelled * 1.002


def test_a_poor_model_is_not_audited_on_most_of_the_pool_for_a_trifle():
    assert (
        plan_audit(ErrorProfile.of(np.full(20_000, 0.5)), 20_000, 0.05, 0.04).design.sample < 10_000
    )


def test_an_audit_does_not_outgrow_the_budget():
    assert (
        200 <= plan_audit(typical(50_000), 50_000, 0.05, 0.04, affordable=300).design.sample <= 300
    )


def test_the_pace_of_learning_is_the_usual_one_until_the_models_show_another():
    sizes = np.array([100, 200, 400, 800, 1600])
    assert learning_curve_exponent(sizes[:1], np.array([0.2])) == pytest.approx(USUAL_EXPONENT)
    assert learning_curve_exponent(sizes, sizes**-0.4) == pytest.approx(0.4, abs=0.02)
    assert learning_curve_exponent(sizes, sizes**0.4) == 0


def test_more_rounds_take_doubtful_images_out_of_the_pool_and_lower_the_doubts():
    now = typical(4000)
    later = after_training(now, trained_on=300, more=300, exponent=0.5)
    assert later.candidates == 3700
    assert later.chances == pytest.approx(now.chances / np.sqrt(2))
    assert (np.diff(later.images / now.images) <= 0).all()
