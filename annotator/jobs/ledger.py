"""Jobs as database rows: asking for one, running one, and noticing that one was killed.

A job runs under a file lock named after its kind. The system frees the lock when its process
dies, so a row that says "running" under a free lock was cut short.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.errors import FivefoldError
from annotator.progress import Progress, unwatched
from annotator.project import Project
from db.tables import Job
from db.vocabulary import JobKind, JobState

ACTIVE = (JobState.QUEUED, JobState.RUNNING)
MAX_ATTEMPTS = 3
REPORT_EVERY_SECONDS = 0.5
KILLED = (
    "Its process ended before it finished: it was stopped, or the machine ran out of memory "
    "or restarted."
)


class Run:
    """A job while this process runs it."""

    def __init__(self, project: Project, job: Job, watcher: Progress) -> None:
        self.job, self._project, self._watcher = job, project, watcher
        self._reported = ("", 0.0)

    def progress(self, step: str, done: int, total: int, /) -> None:
        self._watcher(step, done, total)
        last_step, last_time = self._reported
        if step != last_step or time.monotonic() - last_time > REPORT_EVERY_SECONDS:
            self._reported = (step, time.monotonic())
            with self._project.write() as session:
                self._update(session, step=step, done=done, total=total)

    def finish(self, session: Session, outcome: str) -> None:
        """Call this in the transaction that makes the job's work count."""
        self._update(session, state=JobState.DONE, outcome=outcome, ended_at=clock.now())

    def pause(self, session: Session) -> None:
        self._update(session, state=JobState.QUEUED, attempts=0)

    def fail(self, session: Session, why: str) -> None:
        self._update(session, state=JobState.FAILED, outcome=why, ended_at=clock.now())

    def _update(self, session: Session, **values: object) -> None:
        this = update(Job).where(Job.id == self.job.id, Job.state == JobState.RUNNING)
        session.execute(this.values(values))


def lock(project: Project, kind: JobKind) -> FileLock:
    return FileLock(project.lock_path(f"{kind}-job"))


def request(project: Project, kind: JobKind, arguments: dict[str, Any] | None = None) -> None:
    """Queue a job for the worker, unless the same one is already queued or running."""
    recover(project)
    with project.write() as session:
        active = select(Job.arguments).where(Job.kind == kind, Job.state.in_(ACTIVE))
        if (arguments or {}) not in session.scalars(active).all():
            session.add(Job(kind=kind, arguments=arguments or {}, requested_at=clock.now()))


@contextmanager
def running(
    project: Project, kind: JobKind, watcher: Progress = unwatched, *, queued: Job | None = None
) -> Iterator[Run]:
    """Run a `queued` job, or else a new one, and put any failure on record."""
    try:
        held = lock(project, kind).acquire(timeout=2)
    except Timeout:
        raise FivefoldError(
            f"A {kind} is already running. Try again when it has finished."
        ) from None
    with held:
        with project.write() as session:
            _mark_killed(session, kind)
            new = Job(kind=kind, state=JobState.QUEUED, attempts=0, requested_at=clock.now())
            job = session.get_one(Job, queued.id) if queued else new
            if job.state is not JobState.QUEUED:
                raise FivefoldError("Another worker has taken this job.")
            job.state, job.attempts = JobState.RUNNING, job.attempts + 1
            session.add(job)
        run = Run(project, job, watcher)
        try:
            yield run
        except BaseException as error:
            with project.write() as session:
                run.fail(session, _why(error))
            raise


def recover(project: Project) -> None:
    """Put the jobs whose process has died on record."""
    with project.read() as session:
        kinds = set(session.scalars(select(Job.kind).where(Job.state == JobState.RUNNING)))
    for kind in kinds:
        with suppress(Timeout), lock(project, kind).acquire(timeout=0), project.write() as session:
            _mark_killed(session, kind)


def active(project: Project) -> list[Job]:
    """Queued and running jobs, oldest first."""
    recover(project)
    with project.read() as session:
        return list(session.scalars(select(Job).where(Job.state.in_(ACTIVE)).order_by(Job.id)))


def recent(project: Project, kind: JobKind, count: int) -> list[Job]:
    """Newest first."""
    recover(project)
    newest = select(Job).where(Job.kind == kind).order_by(Job.id.desc()).limit(count)
    with project.read() as session:
        return list(session.scalars(newest))


def latest(project: Project, kind: JobKind) -> Job | None:
    return next(iter(recent(project, kind, 1)), None)


def _mark_killed(session: Session, kind: JobKind) -> None:
    for job in session.scalars(select(Job).where(Job.kind == kind, Job.state == JobState.RUNNING)):
        # Imports and features carry on where they stopped. A retrain replaces the queue, so it
        # runs when it is due and not at some later time.
        if kind is not JobKind.RETRAIN and job.attempts < MAX_ATTEMPTS:
            job.state = JobState.QUEUED
        else:
            job.state, job.outcome, job.ended_at = JobState.FAILED, KILLED, clock.now()


def _why(error: BaseException) -> str:
    if isinstance(error, FivefoldError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "It was interrupted."
    return f"{type(error).__name__}: {error}"
