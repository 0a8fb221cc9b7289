from itertools import combinations

import numpy as np
import pytest

from learning.finishing.audit_design import (
    AuditDesign,
    allowed_errors,
    risk_of_next_audit,
)


def test_all_audits_together_risk_five_percent_at_most():
    risks = [risk_of_next_audit(audits) for audits in range(30)]
    for number in range(1, 30):
        assert risks[number] == pytest.approx((0.05 - sum(risks[:number])) / 2, abs=1e-12)
    assert sum(risks) <= 0.05


def test_the_allowance_is_exact():
    assert [allowed_errors(0.29, 100), allowed_errors(0.05, 5000), allowed_errors(0.05, 19)] == [
        29,
        250,
        0,
    ]


def test_the_cut_stops_before_the_first_place_whose_bound_is_too_high():
    design = AuditDesign(candidates=1000, sample=200, allowed=50, risk=0.04)
    errors = np.random.default_rng(0).choice(1000, 30, replace=False)
    bounds = [design.bound(found) for found in range(31)]
    first = next(m for m in range(1001) if bounds[(errors < m).sum()] > 50)
    assert design.cut(errors, 1000) == first - 1


def test_a_stretch_that_the_sample_missed_does_not_stop_it():
    design = AuditDesign(candidates=4000, sample=200, allowed=250, risk=0.04)
    assert design.cut(np.array([0]), 9000) == design.cut(np.array([], np.intp), 9000) == 9000


def test_a_sample_too_small_to_show_anything_accepts_nothing():
    design = AuditDesign(candidates=4000, sample=5, allowed=10, risk=0.04)
    assert design.cut(np.array([], np.intp), 4000) == 0


@pytest.mark.parametrize("errors", [range(16), range(5), range(0, 16, 2), range(9, 16)])
def test_over_every_possible_sample_the_bound_fails_within_the_risk(errors):
    design, failed = AuditDesign(candidates=16, sample=5, allowed=4, risk=0.2), []
    bounds = [design.bound(found) for found in range(6)]
    for sample in combinations(range(16), 5):
        seen = [place for place in sample if place in errors]
        cut = design.cut(np.array(seen, np.intp), 16)
        found = sum(place < cut for place in seen)
        assert bounds[found] <= 4
        failed.append(sum(place < cut for place in errors) - found > bounds[found])
    assert np.mean(failed) <= 0.2
