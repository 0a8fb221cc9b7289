"""Clearing away what killed or failed work has left. Nothing is touched while its work goes on."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from annotator.base import scratch
from annotator.exports import packing
from annotator.features import feature_sets
from annotator.intake.images import storage
from annotator.jobs import ledger
from annotator.project import Project
from annotator.project.locks import Lock, LockHeldError
from db.tables import FeatureSet, TrainedModel
from db.vocabulary import JobKind
from learning.atomic import PARTIAL_FILES

# Patterns for the folders that Fivefold names. Anything else there is the user's own.
_HEX, _DIGIT = "[0-9a-f]", "[0-9]"
_FROZEN_SETS = _HEX * 16
_MODELS = f"{_DIGIT * 8}-{_DIGIT * 6}-{_HEX * 4}"
_UPLOADS = _HEX * 32


def clear(project: Project) -> None:
    """Of every kind of work. A worker does this when it starts, as it does after each kill."""
    with suppress(LockHeldError), ledger.lock(project, JobKind.RETRAIN, wait=0):
        clear_after_retrains(project)
    with suppress(LockHeldError), project.lock(Lock.IMAGES, wait=0):
        storage.discard_unfinished(project)
        _delete(file for folder in storage.folders(project) for file in folder.glob(PARTIAL_FILES))
    with suppress(LockHeldError), project.lock(Lock.UPLOADS, wait=0):
        awaited = {Path(job.arguments.get("uploads") or "").name for job in ledger.active(project)}
        _delete(it for it in project.uploads_folder.glob(_UPLOADS) if it.name not in awaited)
    scratch.clear_abandoned(project.folder / packing.DOWNLOADS_FOLDER)
    scratch.clear_abandoned(packing.packer_of(project).path.parent)
    with suppress(FileNotFoundError):  # on a full disk, no folder passes for the temporary one
        scratch.clear_abandoned()


def clear_after_retrains(project: Project) -> None:
    """Delete the models and features that never came to count. Hold the retrain lock."""
    with project.read() as session:
        models = set(session.scalars(select(TrainedModel.folder)))
    _delete(it for it in project.models_folder.glob(_MODELS) if it.name not in models)
    feature_sets.clear_unused(project)
    with suppress(LockHeldError), ledger.lock(project, JobKind.FEATURES, wait=0):
        with project.read() as session:
            keys = set(session.scalars(select(FeatureSet.key)))
        features = project.features_folder("")
        _delete(it for it in features.glob(_FROZEN_SETS) if it.name not in keys)
        _delete(features.glob(f"*/{PARTIAL_FILES}"))


def _delete(paths: Iterable[Path]) -> None:
    for path in list(paths):
        with suppress(OSError):  # the next clearing tries again
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
