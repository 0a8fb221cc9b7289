"""Transactions in which the stored labels are up to date."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress
from annotator.crowd.transactions import pending
from annotator.project import Project


@contextmanager
def read_labels(project: Project) -> Iterator[Session]:
    """A snapshot in which no dispute is past its deadline. A wide change may be half applied."""
    pending.meet_deadlines(project)
    with project.read_as_stored() as session:
        yield session


@contextmanager
def read_complete_labels(
    project: Project, progress: Progress = no_progress, *, people_only: bool = False
) -> Iterator[Session]:
    """A snapshot in which every image follows the current rules.

    It is refused while the model's labels are half written or half withdrawn, unless the caller
    reads people's labels only.
    """
    pending.recompute_stale(project, progress)
    with read_labels(project) as session:
        _refuse_stale(session)
        if not people_only and (notice := pending.model_labels_notice(session)):
            raise FivefoldError(notice)
        yield session


@contextmanager
def change_labels(project: Project, progress: Progress = no_progress) -> Iterator[Session]:
    """A write that sees complete labels, and returns once they all follow from its change."""
    pending.apply(project, progress)
    with project.write() as session:
        _refuse_stale(session)
        yield session
    pending.apply(project, progress)


def _refuse_stale(session: Session) -> None:
    """Raise if images are stale: another process may have just committed a wide change."""
    if notice := pending.stale_notice(session):
        raise FivefoldError(f"{notice} Try again in a moment.")
