"""Jobs as database rows: asking for one, running one, and noticing that one was killed.

All work that outlives a request is a job. Those that need torch, or one another's results, are
queued for the worker with `request`. The others begin at once, with `child_process.start_job`.

A job runs under a lock named after its kind. That is freed when its process dies, so a row that
says "running" under a free lock was cut short.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import exists, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from annotator.base import clock, full_disk
from annotator.base.errors import FivefoldError
from annotator.base.full_disk import FullDiskError
from annotator.base.progress import Progress, no_progress
from annotator.project import Project, databases
from annotator.project.locks import Lock, LockHeldError
from db.tables import Job
from db.vocabulary import JobKind, JobState

ACTIVE = (JobState.QUEUED, JobState.RUNNING)
WORKER_KINDS = (JobKind.IMPORT, JobKind.RETRAIN, JobKind.FEATURES)
# These carry on where they were killed. The others would replace something at an unexpected time.
RESUMABLE_KINDS = (JobKind.IMPORT, JobKind.FEATURES)
MAX_ATTEMPTS = 3
REPORT_EVERY_SECONDS = 0.5
KILLED = (
    "Its process ended before it finished: it was stopped, it crashed, it lost its database, or "
    "the machine ran out of memory or disk space, or restarted."
)
NO_WORKER = (
    "No worker is running, so imports, features and retraining wait. "
    "Start `fivefold worker`, or a server without --no-worker."
)

_ANY_QUEUED = select(exists().where(Job.state == JobState.QUEUED))

logger = logging.getLogger(__name__)


class RunningJob:
    """A job that this process is running: it records the progress and the end in the job's row."""

    def __init__(self, project: Project, job: Job, watcher: Progress) -> None:
        self.job, self._project, self._watcher = job, project, watcher
        self.outcome = ""
        self._reported = ("", 0.0)

    def progress(self, step: str, done: int, total: int, /) -> None:
        """Tell the watcher at once, and the job's row at each new step and now and then."""
        self._watcher(step, done, total)
        last_step, last_time = self._reported
        if step != last_step:
            logger.info("%s…", step)
        if step != last_step or time.monotonic() - last_time > REPORT_EVERY_SECONDS:
            self._reported = (step, time.monotonic())
            with self._project.write() as session:
                self._update(session, step=step, done=done, total=total)

    def finish(self, session: Session, outcome: str) -> None:
        """Mark the job as done. Call this in the transaction that makes its work count."""
        self._update(session, state=JobState.DONE, outcome=outcome, ended_at=clock.now())
        self.outcome = outcome

    def pause(self, session: Session) -> None:
        """Put the job back in the queue. This run does not count as an attempt."""
        self._update(session, state=JobState.QUEUED, attempts=0)

    def fail(self, session: Session, why: str) -> None:
        self._update(session, state=JobState.FAILED, outcome=why, ended_at=clock.now())

    def _update(self, session: Session, **values: object) -> None:
        this = update(Job).where(Job.id == self.job.id, Job.state == JobState.RUNNING)
        session.execute(this.values(values))


def lock(
    project: Project, kind: JobKind, wait: float | None = None
) -> AbstractContextManager[None]:
    """The lock under which jobs of this kind run."""
    return project.lock(Lock(f"{kind}-job"), wait)


def request(project: Project, kind: JobKind, arguments: dict[str, Any] | None = None) -> None:
    """Queue a job for the worker, unless the same one is already queued or running."""
    recover(project)
    with project.write() as session:
        active = select(Job.arguments).where(Job.kind == kind, Job.state.in_(ACTIVE))
        if (arguments or {}) not in session.scalars(active).all():
            session.add(Job(kind=kind, arguments=arguments or {}, requested_at=clock.now()))


@contextmanager
def running(
    project: Project,
    kind: JobKind,
    watcher: Progress = no_progress,
    *,
    queued: Job | None = None,
    arguments: dict[str, Any] | None = None,
) -> Iterator[RunningJob]:
    """Run a `queued` job, or else a new one, and put any failure on record.

    `arguments` replace those that it was queued with.
    """
    with ExitStack() as held:
        try:
            held.enter_context(lock(project, kind, wait=2))
        except LockHeldError:
            raise FivefoldError(
                f"Another {kind} job is already running. Try again when it has finished."
            ) from None
        with project.write() as session:
            _mark_killed(session, kind)
            new = Job(kind=kind, state=JobState.QUEUED, attempts=0, requested_at=clock.now())
            job = session.get_one(Job, queued.id) if queued else new
            if job.state is not JobState.QUEUED:
                raise FivefoldError("Another worker has taken this job.")
            job.state, job.attempts = JobState.RUNNING, job.attempts + 1
            if arguments is not None:
                job.arguments = arguments
            session.add(job)
        run = RunningJob(project, job, watcher)
        logger.info("Starting the %s job.", kind)
        try:
            with full_disk.explained():
                yield run
        except BaseException as error:
            # A failure that cannot be put on record counts as a kill.
            with suppress(FullDiskError, OperationalError), project.write() as session:
                run.fail(session, _describe_failure(error))
            raise
        logger.info("%s", run.outcome.partition("\n")[0] or f"The {kind} job gives way.")


def recover(project: Project) -> None:
    """Queue again, or mark as failed, each running job whose process has died."""
    with project.read() as session:
        kinds = set(session.scalars(select(Job.kind).where(Job.state == JobState.RUNNING)))
    for kind in kinds:
        with (
            suppress(LockHeldError, FullDiskError),
            lock(project, kind, wait=0),
            project.write() as session,
        ):
            _mark_killed(session, kind)


def has_queued(project: Project) -> bool:
    with project.read() as session:
        return session.connection().scalars(_ANY_QUEUED).one()


def no_worker_notice(project: Project) -> str | None:
    """A notice for the admin if a job is queued and no worker is running."""
    return NO_WORKER if has_queued(project) and not project.is_held(Lock.WORKER) else None


def active(project: Project) -> list[Job]:
    """The worker's queued and running jobs, oldest first."""
    recover(project)
    jobs = select(Job).where(Job.state.in_(ACTIVE), Job.kind.in_(WORKER_KINDS))
    with project.read() as session:
        return list(session.scalars(jobs.order_by(Job.id)))


def is_running(project: Project, kind: JobKind) -> bool:
    """Whether the latest job of a kind is running."""
    return (job := latest(project, kind)) is not None and job.state is JobState.RUNNING


def recent(project: Project, kind: JobKind, count: int) -> list[Job]:
    """The last `count` jobs of a kind, newest first."""
    recover(project)
    newest = select(Job).where(Job.kind == kind).order_by(Job.id.desc()).limit(count)
    with project.read() as session:
        return list(session.scalars(newest))


def latest(project: Project, kind: JobKind) -> Job | None:
    return next(iter(recent(project, kind, 1)), None)


def _mark_killed(session: Session, kind: JobKind) -> None:
    """Deal with the rows of this kind that still say "running". Hold the kind's lock."""
    for job in session.scalars(select(Job).where(Job.kind == kind, Job.state == JobState.RUNNING)):
        if kind in RESUMABLE_KINDS and job.attempts < MAX_ATTEMPTS:
            job.state = JobState.QUEUED
        else:
            job.state, job.outcome, job.ended_at = JobState.FAILED, KILLED, clock.now()


def _describe_failure(error: BaseException) -> str:
    if isinstance(error, FivefoldError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "It was interrupted."
    if isinstance(error, OperationalError):
        return databases.error_message(error)
    return f"{type(error).__name__}: {error}"
