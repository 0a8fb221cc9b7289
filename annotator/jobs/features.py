"""Filling the feature cache: in random order, a chunk at a time, from wherever it stopped."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture
from sqlalchemy import select

from annotator.errors import FivefoldError
from annotator.image_files import open_display
from annotator.jobs import feature_sets
from annotator.progress import Progress, unwatched
from annotator.project import Project
from db.tables import FeatureSet, Image
from db.vocabulary import Split
from learning.features.arrays import Features
from learning.features.cache import FeatureCache
from learning.features.choice import Choice
from learning.features.contract import Backbone, BackboneError
from learning.features.encoder import SAMPLE, Encoder, LostEncoderError
from learning.features.names import name_vectors, texts_for
from learning.features.pictures import PictureFiles
from learning.features.presets import PRESETS

CHUNK = 64
TEXTS_FILE = "texts.safetensors"
STEP = "Computing features"


def check_backbone(name: str) -> None:
    """Refuse a name that is neither a preset nor a timm CNN. Downloads nothing."""
    if name in PRESETS:
        return
    from learning.features.networks import check_name

    with explained():
        check_name(name)


@contextmanager
def explained() -> Iterator[None]:
    """Show what is wrong with a backbone as any other error of the user's is shown."""
    try:
        yield
    except LostEncoderError as error:
        raise FivefoldError(
            f"The model's features cannot be computed. {error} Retrain to make a new model."
        ) from error
    except BackboneError as error:
        raise FivefoldError(str(error)) from error


class Extractor:
    """Computes one project's features. Hold the features lock while filling."""

    def __init__(self, project: Project) -> None:
        self._project, self._settings = project, project.settings()
        with project.read() as session:
            images = session.execute(
                select(Image.sha256, Image.split).order_by(Image.shuffle)
            ).all()
        self._hashes = [image.sha256 for image in images]
        self._outside_hold_out = [image.sha256 for image in images if image.split is Split.TRAIN]
        self._encoders: dict[str, Encoder] = {}
        self.choice = self._choose(self._settings.backbone, self._settings.weights)

    def frozen_set(self) -> FeatureSet | None:
        """The set of pretrained weights, unless it is of another backbone, outgrown or deleted."""
        with self._project.read() as session:
            latest = feature_sets.latest_frozen(session)
        if latest is None or self._choose(latest.backbone, latest.weights) != self.choice:
            return None
        outgrown = latest.images_then < SAMPLE and len(self._hashes) >= 2 * latest.images_then
        return None if outgrown or not feature_sets.has_its_files(self._project, latest) else latest

    def feature_set(self) -> FeatureSet | None:
        """The set in use: the frozen one, or the latest model's fine-tuning of it."""
        frozen = self.frozen_set()
        return frozen and (self._tuned_from(frozen) or frozen)

    def cache(self, feature_set: FeatureSet) -> FeatureCache:
        return FeatureCache(feature_sets.folder_of(self._project, feature_set))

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

    def fill(
        self, progress: Progress = unwatched, give_way: Callable[[], bool] = lambda: False
    ) -> FeatureSet:
        """Compute what is missing, until `give_way` says to stop. Returns the set in use."""
        frozen = self.fill_frozen(None, progress, give_way)
        if tuned := self._tuned_from(frozen):
            self.compute(tuned, self._hashes, progress, give_way)
        return tuned or frozen

    def fill_frozen(
        self,
        only: Sequence[str] | None = None,
        progress: Progress = unwatched,
        give_way: Callable[[], bool] = lambda: False,
    ) -> FeatureSet:
        """The same for the frozen set alone, which is started if need be, or for `only` some."""
        frozen, hashes = self.frozen_set(), self._hashes if only is None else only
        if frozen and not self.lacking(frozen, hashes):
            return frozen
        progress("Loading the backbone (the first time, it is downloaded)", 0, 0)
        with explained():
            if frozen is None or self._is_lost(frozen):
                frozen = self.start_set(self.choice.fit(self._sample()), progress)
                with self._project.write() as session:
                    session.add(frozen)
        self.compute(frozen, hashes, progress, give_way)
        return frozen

    def start_set(
        self, backbone: Backbone, progress: Progress, tuned_from: FeatureSet | None = None
    ) -> FeatureSet:
        """Fit a projection on a random sample, and write a set's files. Its row is not stored."""
        keys, features = self._sample().embed(
            backbone, lambda done: progress(STEP, done, len(self._hashes))
        )
        encoder = Encoder.fit(self.choice, backbone, features)
        feature_set = FeatureSet(
            key=encoder.fingerprint,
            backbone=self._settings.backbone,
            weights=self._settings.weights,
            backbone_fingerprint=backbone.fingerprint,
            images_then=len(self._hashes),
            tuned_from_id=tuned_from and tuned_from.id,
        )
        encoder.save(feature_sets.folder_of(self._project, feature_set))
        self.cache(feature_set).add(keys, encoder.projection.apply(features))
        self._encoders[feature_set.key] = encoder
        return feature_set

    def compute(
        self,
        feature_set: FeatureSet,
        hashes: Sequence[str],
        progress: Progress = unwatched,
        give_way: Callable[[], bool] = lambda: False,
    ) -> None:
        """Add those of these images that the set lacks, and that can be read."""
        wanted, cache = self.lacking(feature_set, hashes), self.cache(feature_set)
        for number, pictures in enumerate(self.files(wanted).chunks(CHUNK)):
            progress(STEP, len(hashes) - len(wanted) + number * CHUNK, len(hashes))
            if give_way():
                break
            if pictures:
                cache.add(list(pictures), self.embed(list(pictures.values()), feature_set))

    def embed(self, pictures: Sequence[Picture.Image], feature_set: FeatureSet) -> Features:
        """Features of any pictures, fit for a model that was trained on `feature_set`.

        They come from that set's own backbone and weights, whatever the settings now say.
        """
        with explained():
            return self._encoder(feature_set).embed(pictures)

    def names(self, attribute_ids: Sequence[int]) -> NDArray[np.float32] | None:
        """(A + 1, Q) text vectors for the name prior, if the backbone has a text tower."""
        attributes = {one.id: one for one in self._project.attributes(retired_too=True)}
        texts = [texts_for(attributes[key].name, attributes[key].prompt) for key in attribute_ids]
        frozen = self.frozen_set()
        store = feature_sets.folder_of(self._project, frozen) / TEXTS_FILE if frozen else None
        with explained():
            return name_vectors(self.choice, texts, store)

    def files(self, hashes: Sequence[str]) -> PictureFiles[str]:
        return PictureFiles(hashes, partial(open_display, self._project))

    def _choose(self, backbone: str, weights: str | None) -> Choice:
        graphs = self._project.features_folder("compiled")
        return Choice(backbone, Path(weights) if weights else None, graphs, len(self._hashes))

    def _tuned_from(self, frozen: FeatureSet) -> FeatureSet | None:
        with self._project.read() as session:
            used = feature_sets.of_latest_model(session)
        if used is None or used.tuned_from_id != frozen.id:
            return None
        return used if feature_sets.has_its_files(self._project, used) else None

    def _encoder(self, feature_set: FeatureSet) -> Encoder:
        if feature_set.key not in self._encoders:
            self._encoders[feature_set.key] = Encoder.load(
                self._choose(feature_set.backbone, feature_set.weights),
                feature_sets.folder_of(self._project, feature_set),
                feature_set.key,
            )
        return self._encoders[feature_set.key]

    def _is_lost(self, feature_set: FeatureSet) -> bool:
        try:
            self._encoder(feature_set)
        except LostEncoderError:
            return True
        return False

    def _sample(self) -> PictureFiles[str]:
        sample = self.files((self._outside_hold_out or self._hashes)[:SAMPLE])
        if not any(sample.chunks(1)):
            raise FivefoldError("No image can be read: their files are missing or damaged.")
        return sample
