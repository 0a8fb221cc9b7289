"""Choosing the images that people should rate next. Each way returns a ranking, best first."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from annotator.base.progress import Progress
from annotator.crowd.queue import rounds
from annotator.crowd.record.model_labels import is_model_labelled
from annotator.crowd.transactions import read_labels
from annotator.features.extractor import Extractor
from annotator.project import Project
from annotator.training.evaluation import PoolPredictions
from annotator.training.training_set import TrainingSet
from db.tables import Image
from db.vocabulary import ImageState, Split
from learning.models.embedding import Embedding
from learning.models.name_prior import NamePrior
from learning.selectors.contract import Pool
from learning.selectors.first_round import first_round
from learning.selectors.registry import SELECTORS

FIRST_ROUND_SAMPLE = 5000


def choose_by_model(
    project: Project, data: TrainingSet, pool: PoolPredictions, progress: Progress
) -> list[rounds.ImageToOpen]:
    """Rank images with the project's selector, from a new model's predictions."""
    progress("Choosing the next images", 0, 0)
    settings, labelled = data.settings, data.labelled
    candidates, covered = _candidates_and_covered(project)
    selector_input = Pool(
        pool.vectors,
        pool.prediction.probabilities,
        candidates=pool.rows(candidates),
        covered=pool.rows(covered),
        rated=pool.rows(labelled.image_ids),
        targets=labelled.targets,
    )
    rng = np.random.default_rng([settings.seed, len(labelled.image_ids)])
    rows = SELECTORS[settings.selector].select(selector_input, rounds.plan_size(settings), rng)
    return [rounds.ImageToOpen(each, settings.selector) for each in pool.image_ids[rows].tolist()]


def choose_by_names(project: Project, data: TrainingSet) -> list[rounds.ImageToOpen] | None:
    """Rank images with the name prior, which needs no model. None if the project cannot use it."""
    if (names := first_round_name_vectors(data.extractor)) is None:
        return None
    candidates, _ = _candidates_and_covered(project)
    with_features = (image_id for image_id in candidates if image_id in data.hashes)
    if not (image_ids := list(islice(with_features, FIRST_ROUND_SAMPLE))):
        return []
    features = data.cache.read([data.hashes[image_id] for image_id in image_ids])
    rows = first_round(
        Embedding.fit(features, seed=data.settings.seed).apply(features),
        NamePrior.fit(names, features).scores(features),
        data.settings.round_size,
        np.random.default_rng(data.settings.seed),
    )
    return [rounds.ImageToOpen(image_ids[row], "first-round") for row in rows]


def first_round_name_vectors(extractor: Extractor) -> NDArray[np.float32] | None:
    """The text vectors by which the attributes' names choose a round, or None if they do not.

    They do under the `addl` selector, if the backbone has a text tower.
    """
    attribute_ids = [attribute.id for attribute in extractor.attributes if not attribute.retired]
    if extractor.settings.selector != "addl" or not attribute_ids:
        return None
    return extractor.name_vectors(attribute_ids)


def _candidates_and_covered(project: Project) -> tuple[list[int], list[int]]:
    """The ids of the usable images outside the hold-out: those that may be picked, and the rest."""
    is_free = (Image.state == ImageState.POOL) | rounds.is_replaceable()
    usable = (Image.split == Split.TRAIN) & (Image.state != ImageState.UNUSABLE)
    usable &= ~is_model_labelled()  # nobody has seen those, so they cover nothing
    usable &= ~(is_free & rounds.is_lost())
    with read_labels(project) as session:
        rows = session.execute(
            select(Image.id, is_free).where(usable).order_by(Image.shuffle)
        ).all()
    return [each for each, free in rows if free], [each for each, free in rows if not free]
