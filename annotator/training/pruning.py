"""Clearing away what nothing reads any more of earlier models."""

from contextlib import suppress

from sqlalchemy import select

from annotator.insights import stored
from annotator.project import Project
from annotator.project.locks import Lock, LockHeldError
from annotator.project.trained_models import WEIGHTS_FILE
from db.tables import Audit, TrainedModel

KEPT_WHOLE = 2  # beside the one that is being trained


def prune(project: Project) -> None:
    """Predictions always stay: imports recognise them, and they say why a round was chosen.

    So do the weights of an audited model, which its labels came from.
    """
    with project.read() as session:
        newest_first = select(TrainedModel.folder).order_by(TrainedModel.id.desc())
        old = session.scalars(newest_first.offset(KEPT_WHOLE)).all()
        audited = set(session.scalars(select(TrainedModel.folder).join(Audit)))
    # A backup may be copying them. Whatever stays, the next retrain tries again.
    with suppress(LockHeldError), project.lock(Lock.BACKUP, wait=0):
        for folder in old:
            for file in stored.FILES if folder in audited else (*stored.FILES, WEIGHTS_FILE):
                with suppress(OSError):
                    (project.models_folder / folder / file).unlink()
