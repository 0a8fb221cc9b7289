"""Finding a project's feature sets: their rows and their folders.

The latest *frozen* set, which has the pretrained weights, is always kept up to date. A
*fine-tuned* set belongs to one model: it is in use from the transaction that stores that model,
for as long as that model is the latest.
"""

from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotator.project import Project
from annotator.project.trained_models import latest_model
from db.tables import FeatureSet
from learning.features.encoder import projection_is_intact

TUNED_PREFIX = "tuned-"


def folder_of(project: Project, feature_set: FeatureSet) -> Path:
    prefix = "" if feature_set.tuned_from_id is None else TUNED_PREFIX
    return project.features_folder(prefix + feature_set.key)


def has_its_files(project: Project, feature_set: FeatureSet) -> bool:
    """Whether the set's folder still holds the projection that its row names."""
    folder = folder_of(project, feature_set)
    return projection_is_intact(folder, feature_set.key, feature_set.backbone_fingerprint)


def mark_for_replacement(project: Project, feature_set: FeatureSet) -> None:
    """Make the next retrain start a new set, even if every image has features in this one."""
    with project.write() as session:  # a set that was fitted on no images counts as outgrown
        session.execute(update(FeatureSet).filter_by(id=feature_set.id).values(images_then=0))


def latest_frozen(session: Session) -> FeatureSet | None:
    frozen = select(FeatureSet).where(FeatureSet.tuned_from_id.is_(None))
    return session.scalar(frozen.order_by(FeatureSet.id.desc()).limit(1))


def of_latest_model(session: Session) -> FeatureSet | None:
    model = latest_model(session)
    return session.get_one(FeatureSet, model.feature_set_id) if model else None
