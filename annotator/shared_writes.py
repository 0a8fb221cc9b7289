"""Many small writes from many requests, in few transactions.

Most of a small write's time goes on beginning and committing it. Those that arrive while the
database is busy therefore share the next transaction, and the busier it is the less each costs.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from queue import Empty, PriorityQueue
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from annotator.project import Project

AT_ONCE = 8  # which bounds how long an urgent write waits for others

T = TypeVar("T")


@dataclass(order=True)
class _Write:
    can_wait: bool
    arrival: int
    work: Callable[[Session], Any] = field(compare=False)
    outcome: Future[Any] = field(compare=False, default_factory=Future)


class SharedWrites:
    def __init__(self, project: Project) -> None:
        self._project, self._arrivals = project, count()
        self._waiting = PriorityQueue[_Write]()
        self._writer = ThreadPoolExecutor(1)

    def submit(self, work: Callable[[Session], T], *, can_wait: bool = False) -> Future[T]:
        """The result comes after the commit. `work` may run twice, the first time in vain."""
        write = _Write(can_wait, next(self._arrivals), work)
        write.outcome.set_running_or_notify_cancel()  # so that nobody can cancel it
        self._waiting.put(write)
        self._writer.submit(self._commit_next)
        return write.outcome

    def _commit_next(self) -> None:
        writes: list[_Write] = []
        with suppress(Empty):
            while len(writes) < AT_ONCE:
                writes.append(self._waiting.get_nowait())
        if writes:
            self._commit(writes)

    def _commit(self, writes: list[_Write]) -> None:
        at_fault = None
        try:
            with self._project.write() as session:
                results = []
                for at_fault in writes:
                    results.append(at_fault.work(session))
                    session.flush()
                    session.expunge_all()  # the next must not meet rows that are stale by then
                at_fault = None
        except Exception as error:
            for write in [at_fault] if at_fault else writes:
                write.outcome.set_exception(error)
            if others := [write for write in writes if not write.outcome.done()]:
                self._commit(others)
        else:
            for write, result in zip(writes, results, strict=True):
                write.outcome.set_result(result)
