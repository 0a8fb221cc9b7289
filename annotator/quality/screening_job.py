"""The job that screens every rater and stores the figures, and the reports that a page shows.

A small project's reports are computed at once. In a large one, a sample would pass over those who
rated little, so a child process goes through every rating.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotator.base import clock
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress
from annotator.jobs import child_process, ledger
from annotator.project import Project
from annotator.quality import sampling
from annotator.quality.rater_reports import RaterFigures, RaterReport, load_figures, load_reports
from annotator.quality.sampling import ImageSample
from db.batches import batches
from db.tables import Event, Job, Screening
from db.vocabulary import EventKind, JobKind, JobState

FRESH_FOR = timedelta(minutes=10)

_FIGURES_JSON = TypeAdapter(dict[int, RaterFigures])


@dataclass(frozen=True)
class ScreeningResult:
    """The raters' reports, and how fresh they are.

    With neither `at` nor `sample`, they cover every rating up to now.
    """

    reports: list[RaterReport]
    at: datetime | None = None  # when the ratings were read
    sample: ImageSample | None = None  # stands in until a first screening is stored
    renewing: bool = False  # newer figures are on their way
    failure: str = ""  # why the last screening failed


def latest_reports(project: Project) -> ScreeningResult:
    """The raters' latest reports. It starts a screening if one is due, and never waits."""
    job = ledger.latest(project, JobKind.SCREENING)  # before the snapshot, which may lack its end
    renewing = job is not None and job.state is JobState.RUNNING
    failure = job.outcome if job and job.state is JobState.FAILED else ""
    with project.read() as session:
        sample = sampling.draw(session)
        if sample.is_whole:
            return ScreeningResult(load_reports(session, load_figures(session, [sample.image_ids])))
        stored = session.get(Screening, 1)
        is_due = not renewing and _is_due(session, stored, job)
        if stored is None:
            figures = load_figures(session, [sample.image_ids])
            screened = ScreeningResult(load_reports(session, figures), sample=sample)
        else:
            figures = _FIGURES_JSON.validate_python(stored.figures)
            screened = ScreeningResult(load_reports(session, figures), at=stored.at)
    if is_due:
        try:
            start(project)
            renewing, failure = True, ""
        except FivefoldError as error:  # a full disk must not hide the figures that there are
            failure = str(error)
    return replace(screened, renewing=renewing, failure=failure)


def start(project: Project) -> None:
    """Start the job that screens every rater, unless that is already running."""
    child_process.start_job(project, JobKind.SCREENING, screen_everyone)


def screen_everyone(project: Project, progress: Progress = no_progress) -> None:
    """Store every rater's figures, from one snapshot of all the ratings."""
    at = clock.now()
    with project.read() as session:
        figures = load_figures(session, _parts(session, progress))
    with project.write() as session:
        session.merge(
            Screening(id=1, at=at, figures=_FIGURES_JSON.dump_python(figures, mode="json"))
        )


def _parts(session: Session, progress: Progress) -> Iterator[list[int]]:
    image_ids, size = sampling.rated_ids(session), len(sampling.draw(session).image_ids)
    for number, part in enumerate(batches(image_ids.tolist(), size)):
        progress("Screening", number * size, len(image_ids))
        yield part


def _is_due(session: Session, stored: Screening | None, last: Job | None) -> bool:
    has_failed = last is not None and last.state is JobState.FAILED
    if stored and not has_failed and _exclusions_changed(session, stored.at):
        return True
    # Timed from the last job's end, or a slow or failing one would be started again and again.
    moments = [last.ended_at if last else None, stored.at if stored else None]
    return all(clock.now() - moment > FRESH_FOR for moment in moments if moment)


def _exclusions_changed(session: Session, since: datetime) -> bool:
    """Whether a rater was excluded or restored, which changes everybody's figures."""
    kinds = Event.kind.in_([EventKind.EXCLUDED, EventKind.INCLUDED])
    return session.scalars(select(exists().where(kinds, Event.at > since))).one()
