"""Feature sets and trained models. Their arrays are files in the project's folder."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base


class FeatureSet(Base):
    """Features from one backbone and one frozen projection."""

    __tablename__ = "feature_sets"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]  # a digest of both, which names its folder
    backbone: Mapped[str]
    weights: Mapped[str | None]  # the local file that they came from, if not a download
    backbone_fingerprint: Mapped[str]
    images_then: Mapped[int]  # in the project, when the projection was fitted
    tuned_from_id: Mapped[int | None] = mapped_column(ForeignKey("feature_sets.id"))


class TrainedModel(Base):
    """The model that one retrain has learnt, with its hold-out scores."""

    __tablename__ = "models"

    id: Mapped[int] = mapped_column(primary_key=True)
    folder: Mapped[str] = mapped_column(unique=True)
    feature_set_id: Mapped[int] = mapped_column(ForeignKey("feature_sets.id"))
    at: Mapped[datetime]
    device: Mapped[str]
    trained_on: Mapped[int]  # images
    scored_on: Mapped[int]  # images of the hold-out
    details: Mapped[dict[str, Any]]  # attribute ids, hold-out scores and their interval
