"""Clearing away what nothing reads any more of earlier models."""

from contextlib import suppress

from sqlalchemy import select

from annotator.base import scratch
from annotator.features import feature_sets
from annotator.insights import stored
from annotator.jobs import ledger
from annotator.project import Project
from annotator.project.locks import Lock, LockHeldError
from annotator.project.trained_models import WEIGHTS_FILE
from db.tables import Audit, FeatureSet, TrainedModel
from db.vocabulary import JobKind
from learning.atomic import PARTIAL_FILES

KEPT_WHOLE = 2  # beside the one that is being trained

# Patterns for the folders that Fivefold names. Anything else there is the user's own.
_HEX, _DIGIT = "[0-9a-f]", "[0-9]"
_FROZEN_SETS = _HEX * 16
_MODELS = f"{_DIGIT * 8}-{_DIGIT * 6}-{_HEX * 4}"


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


def clear_after_retrains(project: Project) -> None:
    """Delete the models and features that never came to count. Hold the retrain lock."""
    with project.read() as session:
        models = set(session.scalars(select(TrainedModel.folder)))
    scratch.delete_if_possible(
        it for it in project.models_folder.glob(_MODELS) if it.name not in models
    )
    feature_sets.clear_unused(project)
    with suppress(LockHeldError), ledger.lock(project, JobKind.FEATURES, wait=0):
        with project.read() as session:
            keys = set(session.scalars(select(FeatureSet.key)))
        features = project.features_folder("")
        scratch.delete_if_possible(it for it in features.glob(_FROZEN_SETS) if it.name not in keys)
        scratch.delete_if_possible(features.glob(f"*/{PARTIAL_FILES}"))
