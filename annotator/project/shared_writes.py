"""Group commit: small writes from many requests share few transactions.

Most of a small write's time goes on beginning and committing it. Those that arrive while the
database is busy therefore share the next transaction, and the busier it is the less each costs.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from sqlalchemy.orm import Session

from annotator.project.project import Project

URGENT_AT_ONCE = 32
OTHERS_AT_ONCE = 4  # which bounds how long an urgent write waits for them

T = TypeVar("T")


class _Write(NamedTuple):
    work: Callable[[Session], Any]
    future: Future[Any]


class SharedWrites:
    """A queue of writes, which one thread commits in groups."""

    def __init__(self, project: Project) -> None:
        self._project, self._writer = project, ThreadPoolExecutor(1)
        self._urgent, self._others = deque[_Write](), deque[_Write]()

    def submit(self, work: Callable[[Session], T], *, can_wait: bool = False) -> Future[T]:
        """Queue a write. The future gets the result of `work` after the commit.

        Writes that `can_wait` go after all others. If another write in the same transaction fails,
        `work` is run again.
        """
        future = Future[T]()
        future.set_running_or_notify_cancel()  # so that nobody can cancel it
        (self._others if can_wait else self._urgent).append(_Write(work, future))
        self._writer.submit(self._commit_next)
        return future

    def _commit_next(self) -> None:
        if writes := _take(self._urgent, URGENT_AT_ONCE) or _take(self._others, OTHERS_AT_ONCE):
            self._commit(writes)

    def _commit(self, writes: list[_Write]) -> None:
        failing = None
        try:
            with self._project.write() as session:
                results = []
                for failing in writes:
                    results.append(failing.work(session))
                    session.flush()
                    session.expunge_all()  # the next must not meet rows that are stale by then
                failing = None
        except Exception as error:
            for write in [failing] if failing else writes:
                write.future.set_exception(error)
            if others := [write for write in writes if not write.future.done()]:
                self._commit(others)
        else:
            for write, result in zip(writes, results, strict=True):
                write.future.set_result(result)


def _take(waiting: deque[_Write], most: int) -> list[_Write]:
    return [waiting.popleft() for _ in range(min(most, len(waiting)))]
