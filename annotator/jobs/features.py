"""Filling the feature cache: in random order, a chunk at a time, from wherever it stopped."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture
from sqlalchemy import select

from annotator.errors import FivefoldError
from annotator.progress import Progress, unwatched
from annotator.project import Project
from db.batches import batches
from db.tables import FeatureSet, Image
from db.vocabulary import Split
from learning.features.arrays import Features
from learning.features.cache import FeatureCache
from learning.features.presets import PRESETS
from learning.features.projection import Projection

if TYPE_CHECKING:
    from learning.features.backbone import Backbone

CHUNK = 64
PROJECTION_SAMPLE = 256
PROJECTION_FILE = "projection.safetensors"
STEP = "Computing features"


def check_backbone(name: str) -> None:
    """Refuse a name that is neither a preset nor a timm CNN. Downloads nothing."""
    if name in PRESETS:
        return
    from learning.features.backbone import BackboneError, check_name

    try:
        check_name(name)
    except BackboneError as error:
        raise FivefoldError(str(error)) from error


class Extractor:
    """Computes one project's features. Hold the features lock while calling `fill`."""

    def __init__(self, project: Project) -> None:
        self._project, self._settings = project, project.settings()
        self._backbone_name = " ".join(
            filter(None, [self._settings.backbone, self._settings.weights])
        )
        with project.read() as session:
            images = session.execute(
                select(Image.sha256, Image.split).order_by(Image.shuffle)
            ).all()
        self._hashes = [image.sha256 for image in images]
        self._outside_hold_out = [image.sha256 for image in images if image.split is Split.TRAIN]

    def feature_set(self) -> FeatureSet | None:
        """The set in use, unless it is of another backbone, outgrown or deleted."""
        with self._project.read() as session:
            latest = session.scalar(select(FeatureSet).order_by(FeatureSet.id.desc()).limit(1))
        if latest is None or latest.backbone != self._backbone_name:
            return None
        outgrown = (
            latest.images_then < PROJECTION_SAMPLE and len(self._hashes) >= 2 * latest.images_then
        )
        deleted = not (self._project.features_folder(latest.key) / PROJECTION_FILE).is_file()
        return None if outgrown or deleted else latest

    def cache(self, feature_set: FeatureSet) -> FeatureCache:
        return FeatureCache(self._project.features_folder(feature_set.key))

    def missing(self) -> list[str]:
        """The content hashes of the images without features, in the seeded random order."""
        feature_set = self.feature_set()
        ready = self.cache(feature_set).keys() if feature_set else set()
        return [sha256 for sha256 in self._hashes if sha256 not in ready]

    def fill(
        self,
        only: Sequence[str] | None = None,
        progress: Progress = unwatched,
        give_way: Callable[[], bool] = lambda: False,
    ) -> FeatureSet:
        """Compute what is missing, or `only` that, until `give_way` says to stop."""
        feature_set = self.feature_set()
        if feature_set and not self._wanted(only):
            return feature_set
        progress("Loading the backbone (the first time, it is downloaded)", 0, 0)
        fingerprint = self._backbone.fingerprint
        if feature_set is None or feature_set.backbone_fingerprint != fingerprint:
            feature_set = self._start_set(progress)

        wanted, cache = self._wanted(only), self.cache(feature_set)
        total = len(self._hashes if only is None else only)
        done = total - len(wanted)
        for chunk in batches(wanted, CHUNK):
            progress(STEP, done, total)
            if give_way():
                break
            if pictures := self._open(chunk):
                cache.add(list(pictures), self.embed(list(pictures.values()), feature_set))
            done += len(chunk)
        return feature_set

    def embed(self, pictures: Sequence[Picture.Image], feature_set: FeatureSet) -> Features:
        """Features of any pictures, fit for a model that was trained on `feature_set`."""
        path = self._project.features_folder(feature_set.key) / PROJECTION_FILE
        return Projection.load(path).apply(self._backbone.embed(pictures))

    def names(self, attribute_ids: Sequence[int]) -> NDArray[np.float32] | None:
        """(A + 1, Q) text vectors for the name prior, if the backbone has a text tower."""
        return None

    @cached_property
    def _backbone(self) -> "Backbone":
        # torch takes seconds and half a gigabyte to import, and a full cache needs none of it.
        from learning.features.backbone import Backbone, BackboneError

        weights = self._settings.weights
        try:
            return Backbone(self._settings.backbone, Path(weights) if weights else None)
        except BackboneError as error:
            raise FivefoldError(str(error)) from error

    def _wanted(self, only: Sequence[str] | None) -> list[str]:
        missing = self.missing()
        return missing if only is None else sorted(set(missing).intersection(only))

    def _start_set(self, progress: Progress) -> FeatureSet:
        """Fit a projection on a random sample, and switch to it once its files are whole."""
        sample = (self._outside_hold_out or self._hashes)[:PROJECTION_SAMPLE]
        keys: list[str] = []
        parts = []
        for chunk in batches(sample, CHUNK // 4):
            progress(STEP, len(keys), len(self._hashes))
            pictures = self._open(chunk)
            keys += pictures
            parts.append(self._backbone.embed(list(pictures.values())))
        if not keys:
            raise FivefoldError(f"No image can be read from {self._project.folder / 'display'}.")
        features = Features.concatenate(parts)
        projection = Projection.fit(features)
        digest = hashlib.sha256(f"{self._backbone.fingerprint}{projection.fingerprint}".encode())
        feature_set = FeatureSet(
            key=digest.hexdigest()[:16],
            backbone=self._backbone_name,
            backbone_fingerprint=self._backbone.fingerprint,
            images_then=len(self._hashes),
        )
        projection.save(self._project.features_folder(feature_set.key) / PROJECTION_FILE)
        self.cache(feature_set).add(keys, projection.apply(features))
        with self._project.write() as session:
            session.add(feature_set)
        return feature_set

    def _open(self, hashes: Sequence[str]) -> dict[str, Picture.Image]:
        """One damaged display copy must not stop all learning: it is left without features."""
        pictures = {}
        for sha256 in hashes:
            with suppress(OSError), Picture.open(self._project.display_path(sha256)) as picture:
                pictures[sha256] = picture.convert("RGB")
        return pictures
