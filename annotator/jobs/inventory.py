"""Which feature sets are in use, and which images they lack. It loads no backbone."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from sqlalchemy import func, select

from annotator.jobs import feature_sets
from annotator.project import Project
from db.tables import FeatureSet, Image
from learning.features.cache import FeatureCache
from learning.features.choice import Choice
from learning.features.encoder import SAMPLE


class Inventory:
    """It keeps to the settings and the images that it first saw, so make one for each job."""

    def __init__(self, project: Project) -> None:
        self._project, self._settings = project, project.settings()
        with project.read() as session:
            self._count = session.scalars(select(func.count(Image.id))).one()
        self._caches: dict[Path, FeatureCache] = {}
        self.choice = self._choose(self._settings.backbone, self._settings.weights)

    def frozen_set(self) -> FeatureSet | None:
        """The set of pretrained weights, unless it is of another backbone, outgrown or deleted."""
        with self._project.read() as session:
            latest = feature_sets.latest_frozen(session)
        if latest is None or self._choose(latest.backbone, latest.weights) != self.choice:
            return None
        outgrown = latest.images_then < SAMPLE and self._count >= 2 * latest.images_then
        return None if outgrown or not feature_sets.has_its_files(self._project, latest) else latest

    def feature_set(self) -> FeatureSet | None:
        """The set in use: the frozen one, or the latest model's fine-tuning of it."""
        frozen = self.frozen_set()
        return frozen and (self._tuned_from(frozen) or frozen)

    def cache(self, feature_set: FeatureSet) -> FeatureCache:
        """The same one each time, since it remembers which keys each chunk holds."""
        folder = feature_sets.folder_of(self._project, feature_set)
        return self._caches.setdefault(folder, FeatureCache(folder))

    def missing(self) -> list[str]:
        """The content hashes of the images without features, in the seeded random order."""
        if (frozen := self.frozen_set()) is None:
            return list(self._hashes)
        ready = self.cache(frozen).keys()
        if tuned := self._tuned_from(frozen):
            ready &= self.cache(tuned).keys()
        return [sha256 for sha256 in self._hashes if sha256 not in ready]

    def lacking(self, feature_set: FeatureSet | None, among: Sequence[str]) -> list[str]:
        ready = self.cache(feature_set).keys() if feature_set else set()
        return [sha256 for sha256 in among if sha256 not in ready]

    @cached_property
    def _hashes(self) -> Sequence[str]:
        with self._project.read() as session:
            return session.scalars(select(Image.sha256).order_by(Image.shuffle)).all()

    def _choose(self, backbone: str, weights: str | None) -> Choice:
        graphs = self._project.features_folder("compiled")
        file = self._project.folder / weights if weights else None  # unless it is absolute
        return Choice(backbone, file, graphs, self._count)

    def _tuned_from(self, frozen: FeatureSet) -> FeatureSet | None:
        with self._project.read() as session:
            used = feature_sets.of_latest_model(session)
        if used is None or used.tuned_from_id != frozen.id:
            return None
        return used if feature_sets.has_its_files(self._project, used) else None
