import pytest

from annotator.base.errors import FivefoldError
from annotator.cli.finish import finish
from annotator.crowd.admin import configure
from annotator.crowd.finishing.report import report
from annotator.crowd.queue import holdout
from annotator.quality.finishing_cost import estimate
from tests.support import audits, crowd


@pytest.fixture
def pool(project):
    crowd.add_rows(project, 1000)
    holdout.bring_up_to_date(project)
    return project


def doubting(share):
    return lambda image_id: share * (image_id / 1000) ** 2


def test_a_model_that_is_sure_should_finish_now(pool):
    audits.add_model(pool, doubting(0.001))
    ahead = estimate(pool, 0.05)
    now = ahead.advised
    assert (now.rounds, now.audit, now.model_labelled) == (0, 200, 1000 - 150 - 200)
    assert (now.work.ratings, now.people_share) == (5 * 350, pytest.approx(0.35))
    assert "against 5,000 ratings without the model" in ahead.summary
    assert "would save little or nothing" in ahead.summary
    assert ahead.warnings == []


def test_a_model_of_a_few_images_is_never_advised_however_sure_it_is(pool):
    audits.add_model(pool, doubting(0.001), trained_on=3)
    ahead = estimate(pool, 0.05)
    assert ahead.advised.rounds > 0
    assert "too early" in ahead.summary


def test_no_audit_is_advised_or_opened_by_the_command_where_it_would_save_nothing(project):
    crowd.add_rows(project, 60)
    audits.add_model(project, doubting(0.1), trained_on=3)
    ahead = estimate(project, 0.05)
    assert ahead.advised is None
    assert ahead.summary.startswith("People have to rate every image")
    with pytest.raises(FivefoldError, match="No audit was opened"):
        finish(project.folder)
    assert report(project) is None


def test_a_model_that_is_still_learning_fast_should_have_more_rounds(pool):
    audits.add_model(pool, doubting(0.49), trained_on=25)
    audits.add_model(pool, doubting(0.35), trained_on=50)
    audits.add_model(pool, doubting(0.25), trained_on=100)
    ahead = estimate(pool, 0.02)
    assert ahead.models == 3
    assert ahead.advised.rounds > 0
    assert "It looks cheaper after" in ahead.summary
    assert max(option.rounds for option in ahead.options) == 5  # to four times its images at most


def test_the_estimate_warns_of_unseen_images_and_of_a_small_budget(pool):
    audits.add_model(pool, doubting(0.1))
    crowd.add_rows(pool, 7)
    configure.change_settings(pool, budget=1200)
    unseen, budget = estimate(pool, 0.05).warnings
    assert "has not seen 7 unrated images" in unseen
    assert "1,200 ratings left" in budget
