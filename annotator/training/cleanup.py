"""Deleting the files of models and feature sets that nothing reads any more."""

from contextlib import suppress
from shutil import rmtree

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
from learning.storage.atomic import PARTIAL_FILES

KEPT_WHOLE = 2  # models, beside the one that is being trained

# Patterns for the folders that Fivefold names. Anything else there is the user's own.
_HEX, _DIGIT = "[0-9a-f]", "[0-9]"
_FROZEN_SETS = _HEX * 16
_MODELS = f"{_DIGIT * 8}-{_DIGIT * 6}-{_HEX * 4}"


def trim_old_models(project: Project) -> None:
    """Delete the weights and the insight files of all but the latest models.

    Predictions always stay: imports recognise them, and they say why a round was chosen. So do the
    weights of an audited model, which its labels came from.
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


def delete_unused_files(project: Project) -> None:
    """Delete what no retrain committed, and outdated fine-tuned sets. Hold the retrain lock."""
    _delete_uncommitted_models(project)
    _delete_unused_tuned_sets(project)
    _delete_unfinished_features(project)


def _delete_uncommitted_models(project: Project) -> None:
    with project.read() as session:
        committed = set(session.scalars(select(TrainedModel.folder)))
    folders = project.models_folder.glob(_MODELS)
    scratch.delete_if_possible(folder for folder in folders if folder.name not in committed)


def _delete_unused_tuned_sets(project: Project) -> None:
    """Delete every fine-tuned feature set but the latest model's."""
    with project.read() as session:
        in_use = feature_sets.of_latest_model(session)
    with suppress(LockHeldError), project.lock(Lock.BACKUP, wait=0):  # it may be copying one
        for folder in project.features_folder("").glob(f"{feature_sets.TUNED_PREFIX}*"):
            if in_use is None or folder != feature_sets.folder_of(project, in_use):
                rmtree(folder, ignore_errors=True)


def _delete_unfinished_features(project: Project) -> None:
    """Delete frozen sets that have no row and half-written files, unless a job is at work there."""
    with suppress(LockHeldError), ledger.lock(project, JobKind.FEATURES, wait=0):
        with project.read() as session:
            stored_sets = set(session.scalars(select(FeatureSet.key)))
        features = project.features_folder("")
        folders = features.glob(_FROZEN_SETS)
        scratch.delete_if_possible(folder for folder in folders if folder.name not in stored_sets)
        scratch.delete_if_possible(features.glob(f"*/{PARTIAL_FILES}"))
