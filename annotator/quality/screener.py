"""The raters' reports for a page: at once in a small project, and stored in a large one.

A sample would pass over those who rated little, so a child process goes through every rating.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotator.base import clock
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.jobs.child_process import run_apart
from annotator.project import Project
from annotator.quality import sampling
from annotator.quality.raters import Figures, RaterReport, load_figures, load_reports
from annotator.quality.sampling import Sample
from db.batches import batches
from db.tables import Event, Screening
from db.vocabulary import EventKind

FRESH_FOR = timedelta(minutes=10)

_STORED = TypeAdapter(dict[int, Figures])


@dataclass(frozen=True)
class Screened:
    """With neither `at` nor `sample`, the reports are of every rating up to now."""

    reports: list[RaterReport]
    at: datetime | None = None  # when the ratings were read
    sample: Sample | None = None  # stands in until a first screening is stored
    renewing: bool = False  # newer figures are on their way


class Screener:
    """Keeps a large project's stored screening fresh, for as long as somebody looks at it."""

    def __init__(self, project: Project) -> None:
        self._project, self._starting = project, threading.Lock()
        self._ended: datetime | None = None
        self.busy, self.failure = False, ""

    def look(self) -> Screened:
        """It never waits for a screening, and starts one if that is due."""
        renewing = self.busy  # before the snapshot, which lacks a screening that ends after it
        with self._project.read() as session:
            sample = sampling.draw(session)
            if sample.is_whole:
                return Screened(load_reports(session, load_figures(session, [sample.image_ids])))
            stored = session.get(Screening, 1)
            if self._is_due(session, stored):
                self.start()
                renewing = True
            if stored is None:
                reports = load_reports(session, load_figures(session, [sample.image_ids]))
                return Screened(reports, sample=sample, renewing=renewing)
            reports = load_reports(session, _STORED.validate_python(stored.figures))
            return Screened(reports, at=stored.at, renewing=renewing)

    def start(self) -> None:
        """Screen everyone in the background, unless that is already under way."""
        with self._starting:
            if not self.busy:
                self.busy, self.failure = True, ""
                threading.Thread(target=self._screen, daemon=True).start()

    def _is_due(self, session: Session, stored: Screening | None) -> bool:
        if stored and not self.failure and _has_team_changed(session, stored.at):
            return True
        # From its end, or one that fails or takes long would be started again and again.
        moments = [self._ended, stored.at if stored else None]
        return all(clock.now() - moment > FRESH_FOR for moment in moments if moment)

    def _screen(self) -> None:
        try:
            run_apart(self._project, screen_everyone)
        except FivefoldError as error:
            self.failure = str(error)
        finally:
            self._ended, self.busy = clock.now(), False


@cache
def screener_of(project: Project) -> Screener:
    return Screener(project)


def screen_everyone(project: Project, progress: Progress = unwatched) -> None:
    """Store every rater's figures, from one snapshot of all the ratings."""
    at = clock.now()
    with project.read() as session:
        figures = load_figures(session, _parts(session, progress))
    with project.write() as session:
        session.merge(Screening(id=1, at=at, figures=_STORED.dump_python(figures, mode="json")))


def _parts(session: Session, progress: Progress) -> Iterator[list[int]]:
    image_ids, size = sampling.rated_ids(session), len(sampling.draw(session).image_ids)
    for number, part in enumerate(batches(image_ids.tolist(), size)):
        progress("Screening", number * size, len(image_ids))
        yield part


def _has_team_changed(session: Session, since: datetime) -> bool:
    """Who is excluded bears on everybody's figures."""
    kinds = Event.kind.in_([EventKind.EXCLUDED, EventKind.INCLUDED])
    return session.scalars(select(exists().where(kinds, Event.at > since))).one()
