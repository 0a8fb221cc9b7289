"""What a retrain has to work with: the images whose features are ready, and their labels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from sqlalchemy import select

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress
from annotator.crowd.queue import backlog, holdout
from annotator.features.extractor import Extractor
from annotator.jobs import ledger
from annotator.project import Project
from annotator.project.attributes import load_attribute_ids
from annotator.project.settings import Settings
from annotator.training import examples
from annotator.training.examples import Examples
from db.tables import Attribute, FeatureSet, Image
from db.vocabulary import JobKind, Split
from learning.features.cache import FeatureCache
from learning.models.model import TrainingData

UNRATED_SAMPLE = 2000
MOST_TRAINED_ON = 20_000  # which bounds a retrain's memory
# A retrain that does not wait for all features still computes this many, of rated images.
URGENT_FEATURES = 256


@dataclass(frozen=True)
class Material:
    extractor: Extractor
    feature_set: FeatureSet
    hashes: dict[int, str]  # of the images with features, by id, in the project's random order
    training: Examples  # among those
    test: Examples  # with features or not
    images: int  # in all

    @property
    def settings(self) -> Settings:
        """As they were when the retrain began."""
        return self.extractor.settings

    @property
    def attributes(self) -> list[Attribute]:
        """Those that were in use then."""
        return [each for each in self.extractor.attributes if not each.retired]

    @property
    def cache(self) -> FeatureCache:
        return self.extractor.cache(self.feature_set)

    @property
    def is_capped(self) -> bool:
        return len(self.training.image_ids) == MOST_TRAINED_ON

    def hashes_of(self, some: Examples) -> list[str]:
        return [self.hashes[key] for key in some.image_ids]

    def within(self, feature_set: FeatureSet) -> "Material":
        """As much of it as has features in that set."""
        cached = self.extractor.cache(feature_set).keys()
        hashes = {key: sha256 for key, sha256 in self.hashes.items() if sha256 in cached}
        rated = set(self.training.image_ids)
        kept = set(islice((key for key in hashes if key in rated), MOST_TRAINED_ON))
        training = self.training.among(kept).taught()
        return replace(self, feature_set=feature_set, hashes=hashes, training=training)

    def training_data(self, project: Project, tuned_on: Collection[int]) -> TrainingData:
        """`tuned_on` are the images whose labels went into the feature set."""
        with project.read() as session:
            unrated = set(session.scalars(select(Image.id).where(Image.split == Split.TRAIN)))
        unrated.difference_update(self.training.image_ids)
        sample = [sha256 for key, sha256 in self.hashes.items() if key in unrated][:UNRATED_SAMPLE]
        return TrainingData(
            self.cache.read(self.hashes_of(self.training)),
            self.training.targets,
            unrated=self.cache.read(sample) if sample else None,
            names=self.extractor.names(self.training.attribute_ids),
            groups=self.training.groups,
            unseen=np.array([key not in tuned_on for key in self.training.image_ids]),
        )


def gather(project: Project, wait_for_features: bool, progress: Progress) -> Material | None:
    """In the frozen feature set. None if there is none yet, and no label to start one for."""
    project.require_attributes()
    backlog.work_off(project, progress)
    holdout.bring_up_to_date(project)
    with project.read() as session:  # the one snapshot of settings, attributes and labels
        extractor, attribute_ids = Extractor(project, session), load_attribute_ids(session)
        listing = select(Image.id, Image.sha256).where(Image.drawn).order_by(Image.shuffle)
        hashes = dict(session.execute(listing).all())
        training = examples.for_training(session, attribute_ids)
        test = examples.for_scoring(session, attribute_ids)
    if not hashes:
        raise FivefoldError("The project has no images yet. Add some, then retrain.")

    progress("Checking the features", 0, 0)
    if training.image_ids:  # a device that cannot train should fail before hours of features
        with extractor.on_device():
            extractor.device.find()
    frozen = extractor.frozen_set()
    if wait_for_features:
        with ledger.lock(project, JobKind.FEATURES):  # the worker gives way to a retrain
            frozen = extractor.fill_frozen(None, progress)
    elif training.image_ids:
        rated = sorted(hashes[key] for key in (*training.image_ids, *test.image_ids))
        frozen = extractor.fill_frozen(extractor.lacking(frozen, rated)[:URGENT_FEATURES], progress)
    if frozen is None:
        return None
    return Material(extractor, frozen, hashes, training, test, len(hashes)).within(frozen)
