"""The worker process: it runs queued jobs at low priority, and keeps the features up to date.

`python -m annotator.jobs.worker FOLDER` runs until its standard input closes, so that it
never outlives the server that started it.
"""

import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

from sqlalchemy import exists, func, select

from annotator.background import lower_priority
from annotator.crowd import rounds, state
from annotator.crowd.audits import acceptance
from annotator.errors import FivefoldError
from annotator.jobs import imports, ledger
from annotator.jobs.features import Extractor
from annotator.project import Project
from annotator.settings import load_settings
from annotator.text import counted
from db.tables import Image, Job
from db.vocabulary import ImageState, JobKind, JobState

POLL_SECONDS = 0.25
CHORES_EVERY_SECONDS = 2
BY_NAMES = {"by_names": True}  # a retrain that only chooses the first round again

logger = logging.getLogger(__name__)


def work(project: Project) -> None:
    featured, chores_due = None, 0.0
    while True:
        state.meet_deadlines(project)
        if time.monotonic() >= chores_due:
            do_chores(project)
            chores_due = time.monotonic() + CHORES_EVERY_SECONDS
        if (wanted := _what_features_depend_on(project)) != featured:
            featured = wanted
            if Extractor(project).missing():
                ledger.request(project, JobKind.FEATURES)
        if not run_next(project):
            time.sleep(POLL_SECONDS)


def do_chores(project: Project) -> None:
    """What nobody asks for: complete an audit's unfinished work, and retrain after a round."""
    acceptance.catch_up(project)
    if arguments := _retrain_due(project):
        ledger.request(project, JobKind.RETRAIN, arguments)


def run_next(project: Project) -> bool:
    """Run the most urgent queued job, if there is one. Its row says what came of it."""
    queued = {job.kind: job for job in ledger.active(project)[::-1] if job.state is JobState.QUEUED}
    try:
        if JobKind.IMPORT in queued:
            imports.run(project, queued[JobKind.IMPORT])
        elif JobKind.RETRAIN in queued:
            from annotator.jobs.retrain import retrain  # brings in torch

            job = queued[JobKind.RETRAIN]
            retrain(project, train=job.arguments != BY_NAMES, wait_for_features=False, queued=job)
        elif JobKind.FEATURES in queued and not _has_urgent_job(project):
            _compute_features(project, queued[JobKind.FEATURES])
        else:
            return False
    except FivefoldError:
        return False
    except Exception:
        logger.exception("A job failed")
        return False
    return True


def _compute_features(project: Project, job: Job) -> None:
    with ledger.running(project, JobKind.FEATURES, queued=job) as run:
        extractor = Extractor(project)
        extractor.fill(progress=run.progress, give_way=lambda: _has_urgent_job(project))
        missing, gave_way = len(extractor.missing()), _has_urgent_job(project)
        with project.write() as session:
            if not missing:
                run.finish(session, "Every image has its features.")
            elif gave_way:
                run.pause(session)
            else:
                run.fail(session, f"The files of {counted(missing, 'image')} cannot be read.")
    if not missing and _names_could_choose(project, extractor):
        ledger.request(project, JobKind.RETRAIN, BY_NAMES)


def _names_could_choose(project: Project, extractor: Extractor) -> bool:
    """Whether the first round is still a random one, though the name prior could now improve it.

    Picks that somebody has started stay, as in any retrain.
    """
    if project.settings().selector != "addl" or ledger.latest(project, JobKind.RETRAIN):
        return False
    with project.read() as session:
        if session.scalar(select(exists().where(Image.state == ImageState.FINISHED))):
            return False
    attribute_ids = [attribute.id for attribute in project.attributes()]
    return bool(attribute_ids) and extractor.names(attribute_ids) is not None


def _has_urgent_job(project: Project) -> bool:
    others = any(job.kind is not JobKind.FEATURES for job in ledger.active(project))
    return others or acceptance.is_behind(project)


def _retrain_due(project: Project) -> dict[str, int] | None:
    """The arguments name the round, so that it gets one retrain whatever comes of that."""
    with project.read() as session:
        current = rounds.current_round(session)
        if not load_settings(session).auto_retrain or not current or rounds.audit_leads(session):
            return None
        if session.scalar(select(exists().where(rounds.is_unfinished(current)))):
            return None
        arguments = {"after_round": current.number, "up_to": current.last_position}
        retrains = session.scalars(select(Job).where(Job.kind == JobKind.RETRAIN)).all()
    taken = any(job.arguments == arguments or job.state in ledger.ACTIVE for job in retrains)
    return None if taken else arguments


def _what_features_depend_on(project: Project) -> object:
    """When this changes, some may be missing. A retrain is also the cue to try again."""
    settings, retrain = project.settings(), ledger.latest(project, JobKind.RETRAIN)
    with project.read() as session:
        last_image = session.scalar(select(func.max(Image.id)))
    return last_image, settings.backbone, settings.weights, retrain and retrain.ended_at


def _exit_with_the_server() -> None:
    sys.stdin.read()
    os._exit(0)  # every job is safe to cut short


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the server, which ends us
    lower_priority()
    threading.Thread(target=_exit_with_the_server, daemon=True).start()
    with Project.open(Path(sys.argv[1])) as project:
        work(project)


if __name__ == "__main__":
    main()
