import pytest

from annotator.crowd.admin import configure
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.audit_opening import open_audit
from annotator.crowd.queue import rounds
from annotator.jobs import ledger
from annotator.worker import loop
from db.vocabulary import JobKind
from tests.support import audits, crowd


@pytest.fixture
def in_a_round(project):
    configure.change_settings(project, raters=2, round_size=3, auto_retrain=True)
    crowd.add_rows(project, 20)
    open_round(project)
    return project


def open_round(project):
    with project.write() as session:
        rounds.open_round(session)


def retrains(project):
    loop.do_chores(project)
    return ledger.recent(project, JobKind.RETRAIN, 10)


def test_each_rated_round_gets_one_retrain_even_if_that_fails(in_a_round):
    last, *others = audits.open_ids(in_a_round)
    audits.rate_all(in_a_round, others)
    assert retrains(in_a_round) == []
    audits.rate_all(in_a_round, [last])
    [job] = retrains(in_a_round)
    with pytest.raises(MemoryError), ledger.running(in_a_round, JobKind.RETRAIN, queued=job):
        raise MemoryError
    assert len(retrains(in_a_round)) == 1

    open_round(in_a_round)
    audits.rate_all(in_a_round, audits.open_ids(in_a_round))
    assert len(retrains(in_a_round)) == 2


def test_there_is_none_without_the_setting_or_during_an_audit(in_a_round):
    audits.rate_all(in_a_round, audits.open_ids(in_a_round))
    configure.change_settings(in_a_round, auto_retrain=False)
    assert retrains(in_a_round) == []
    crowd.add_rows(in_a_round, 280)  # enough for an audit to save work
    audits.add_model(in_a_round)
    open_audit(in_a_round, 0.5)
    audits.rate_all(in_a_round, audits.open_ids(in_a_round))
    configure.change_settings(in_a_round, auto_retrain=True)
    assert retrains(in_a_round) == []

    acceptance.accept(in_a_round)
    audits.rate_all(in_a_round, audits.open_ids(in_a_round))
    crowd.add_rows(in_a_round, 20)
    open_round(in_a_round)
    audits.rate_all(in_a_round, audits.open_ids(in_a_round))
    assert len(retrains(in_a_round)) == 1, "later imports are outside the audit"
