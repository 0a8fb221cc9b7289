import threading

import pytest
from sqlalchemy import select

from annotator.project.shared_writes import OTHERS_AT_ONCE, SharedWrites
from db.tables import Attribute, Lease

pytestmark = pytest.mark.both_databases


def adding(name):
    """Its result tells transactions apart."""

    def work(session):
        session.add(Attribute(name=name))
        return session

    return work


def added(project):
    with project.read() as session:
        return session.scalars(select(Attribute.name).order_by(Attribute.id)).all()[2:]


@pytest.fixture
def together(project):
    """Submits (work, can_wait) pairs while the writer is busy, and returns their outcomes."""

    def submit(*requests):
        writes, busy, free = SharedWrites(project), threading.Event(), threading.Event()
        writes.submit(lambda _: (busy.set(), free.wait()))
        busy.wait()
        outcomes = [writes.submit(work, can_wait=can_wait) for work, can_wait in requests]
        free.set()
        for outcome in outcomes:
            outcome.exception()
        return outcomes

    return submit


def test_writes_that_waited_share_a_transaction_and_the_urgent_ones_go_first(project, together):
    names = [f"deal {number}" for number in range(OTHERS_AT_ONCE + 1)]
    outcomes = together(*((adding(name), True) for name in names), (adding("save"), False))
    assert added(project) == ["save", *names]
    *first, last, urgent = (outcome.result() for outcome in outcomes)
    assert len(set(first)) == 1
    assert len({first[0], last, urgent}) == 3


def test_a_write_that_fails_leaves_nothing_and_takes_no_other_with_it(project, together):
    def failing(session):
        adding("half")(session).flush()
        session.add(Lease(user_id=1, image_id=1))

    before, failed, after = together(*((it, False) for it in (adding("a"), failing, adding("b"))))
    assert "leases" in str(failed.exception())
    assert before.exception() is after.exception() is None
    assert added(project) == ["a", "b"]


def test_nobody_gets_a_result_if_the_commit_fails(project, together):
    def spoiling_the_commit(session):
        session.commit = lambda: 1 / 0

    outcomes = together((adding("a"), False), (spoiling_the_commit, False))
    assert {type(outcome.exception()) for outcome in outcomes} == {ZeroDivisionError}
    assert added(project) == []
