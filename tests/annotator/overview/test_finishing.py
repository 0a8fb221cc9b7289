from dataclasses import asdict

import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import auto_finish, configure
from annotator.crowd.queue import rounds
from annotator.jobs import ledger
from annotator.overview import finishing
from annotator.overview.next_steps import next_steps
from annotator.overview.status import status
from annotator.project.locks import Lock
from annotator.worker.loop import do_chores
from db.vocabulary import JobKind
from tests.support import audits, crowd
from tests.support.finishing import add_estimating_model


@pytest.fixture
def pool(project):
    configure.change_settings(project, raters=2, hold_out_limit=10)
    crowd.add_rows(project, audits.IMAGES)
    return project


def next_step(project):
    now = finishing.auto_finish_status(project)
    return now.next_step, now.needs_admin


def test_starting_twice_queues_one_retrain_and_says_that_no_worker_takes_it(pool):
    admin = crowd.admin_of(pool)
    for _ in range(2):
        finishing.start(pool, 0.1, whole_test=True, by=admin)
    assert [job.kind for job in ledger.active(pool)] == [JobKind.RETRAIN]
    assert (pool.settings().auto_finish, pool.settings().whole_test) == (0.1, True)
    assert next_step(pool) == (finishing.NO_WORKER, True)
    with pool.lock(Lock.WORKER):
        assert next_step(pool) == (
            "The model learns next, and then opens a round or the audit.",
            False,
        )


def test_the_status_has_the_answers_and_no_step_asks_for_a_retrain(pool):
    assert status(pool).auto_finish is None
    auto_finish.start(pool, 0.1)
    add_estimating_model(pool, expected=300)
    audits.rate_all(pool, [1, 2, 3])
    with pool.write() as session:
        rounds.open_round(session, most=7)
    assert asdict(status(pool))["auto_finish"] == {
        "max_error": 0.1,
        "answers_given": 6,
        "answers_expected": 300,
        "all_answers": 2 * audits.IMAGES,
        "next_step": "People have 7 images to go in this round, and then the model learns again.",
        "needs_admin": False,
    }
    audits.rate_all(pool, audits.open_ids(pool))
    steps = {step.title: step for step in next_steps(status(pool))}
    assert "Retrain" not in steps
    assert steps["Finish"].detail.startswith("Finishing is automatic.")

    auto_finish.start(pool, 0.02)
    assert status(pool).auto_finish.answers_expected is None  # that was for another share


def test_a_used_up_budget_and_a_failed_retrain_need_the_admin(pool):
    auto_finish.start(pool, 0.1)
    configure.change_settings(pool, budget=1)
    with pool.lock(Lock.WORKER):
        assert next_step(pool) == (finishing.BUDGET_USED_UP, True)
        with pytest.raises(FivefoldError), ledger.running(pool, JobKind.RETRAIN):
            raise FivefoldError("No weights.")
        assert next_step(pool) == (finishing.RETRAIN_FAILED, True)


def test_an_audit_that_the_worker_was_refused_is_explained_until_one_opens(pool):
    auto_finish.start(pool, 0.1)
    add_estimating_model(pool, expected=300, audit_next=True)
    configure.change_settings(pool, budget=10)
    assert finishing.why_no_audit(pool) is None
    with pytest.raises(FivefoldError):
        do_chores(pool)
    assert "the budget has room for 5" in finishing.why_no_audit(pool)
    assert any(finishing.STOPPED_BEFORE_AUDIT in notice for notice in status(pool).notices)

    configure.change_settings(pool, budget=None)
    assert finishing.why_no_audit(pool).endswith("Nothing stands in its way now.")
    auto_finish.start(pool, 0.1)
    do_chores(pool)
    assert audits.live(pool)
    assert finishing.why_no_audit(pool) is None
