"""Telling whether a failed features job would fail again. This module needs no torch."""

from typing import Any

from sqlalchemy import func, select

from annotator.jobs import ledger
from annotator.project import Project
from annotator.project.settings import load_settings
from db.tables import Image, Job, RemovedImage
from db.vocabulary import JobKind, JobState


def job_inputs(project: Project) -> dict[str, Any]:
    """The facts that decide which features are missing, and whether they can be computed.

    A features job records them as its arguments. A retrain counts too, since it computes features.
    """
    last_retrain = select(func.max(Job.ended_at)).where(Job.kind == JobKind.RETRAIN)
    with project.read() as session:
        return load_settings(session).model_dump(include={"backbone", "weights", "device"}) | {
            "last_image": session.scalar(select(func.max(Image.id))),
            "removed": session.scalar(select(func.count()).select_from(RemovedImage)),
            "last_retrain": str(session.scalar(last_retrain)),
        }


def current_failure(project: Project) -> str | None:
    """Why the last features job failed, unless something has changed that may have mended it."""
    job = ledger.latest(project, JobKind.FEATURES)
    if job and job.state is JobState.FAILED and job.arguments == job_inputs(project):
        return job.outcome
    return None
