import numpy as np
import pytest

from learning.finishing.planning import ErrorProfile, plan_audit
from learning.finishing.simulation import simulate

IMAGES, CANDIDATES, ALLOWED = 5000, 4400, 250  # 400 were trained on, and 200 are held out
_rng = np.random.default_rng(0)
DOUBT = _rng.beta(0.4, 3.6, CANDIDATES)
WRONG = _rng.random(CANDIDATES) < DOUBT  # one in ten


def audits(confidence, wrong, count=200):
    rng = np.random.default_rng(1)
    return [simulate(confidence, wrong, IMAGES, 0.05, rng) for _ in range(count)]


def test_people_rate_under_35_percent_about_as_planned_and_the_promise_holds():
    runs = audits(1 - DOUBT, WRONG)
    rated = np.mean([run.rated for run in runs])
    assert rated <= 0.35 * IMAGES
    planned = plan_audit(ErrorProfile.of(1 - DOUBT), IMAGES, 0.05, 0.04).labelled
    assert IMAGES - rated == pytest.approx(planned, rel=0.03)
    assert max(run.bound for run in runs) <= ALLOWED
    assert 0 < sum(run.errors_left > run.bound for run in runs) <= 15


@pytest.mark.parametrize(
    ("confidence", "wrong"),
    [
        pytest.param(1 - DOUBT / 100, np.random.default_rng(2).random(CANDIDATES) < 0.4, id="vain"),
        pytest.param(np.where(WRONG, 1, 0.99), WRONG, id="surest where it is wrong"),
        pytest.param(np.ones(CANDIDATES), np.arange(CANDIDATES) < 270, id="tied, and just too bad"),
    ],
)
def test_the_promise_holds_however_badly_the_model_misjudges_itself(confidence, wrong):
    assert sum(run.errors_left > ALLOWED for run in audits(confidence, wrong)) <= 15
