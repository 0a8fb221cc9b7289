"""Asking a selector which images should be rated next."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from annotator.crowd.finishing.promises import is_model_labelled
from annotator.crowd.queue import rounds
from annotator.project import Project
from annotator.project.settings import Settings
from annotator.training.examples import Examples
from annotator.training.survey import Survey
from db.tables import Image
from db.vocabulary import ImageState, Split
from learning.features.cache import FeatureCache
from learning.models.embedding import Embedding
from learning.models.name_prior import NamePrior
from learning.selectors.contract import Pool
from learning.selectors.first_round import first_round
from learning.selectors.registry import SELECTORS

FIRST_ROUND_SAMPLE = 5000


def by_the_model(
    project: Project, settings: Settings, survey: Survey, training: Examples
) -> list[rounds.Choice]:
    free, taken = _free_and_taken(project)
    pool = Pool(
        survey.vectors,
        survey.prediction.probabilities,
        candidates=survey.rows(free),
        covered=survey.rows(taken),
        rated=survey.rows(training.image_ids),
        targets=training.targets,
    )
    rng = np.random.default_rng([settings.seed, len(training.image_ids)])
    picks = SELECTORS[settings.selector].select(pool, rounds.plan_size(settings), rng)
    return [rounds.Choice(key, settings.selector) for key in survey.image_ids[picks].tolist()]


def by_the_names(
    project: Project,
    settings: Settings,
    cache: FeatureCache,
    hashes: Mapping[int, str],
    names: NDArray[np.float32],
) -> list[rounds.Choice]:
    """For a project that has nothing to train on. `hashes` are those with features, by image id."""
    free, _ = _free_and_taken(project)
    image_ids = list(islice((key for key in free if key in hashes), FIRST_ROUND_SAMPLE))
    if not image_ids:
        return []
    features = cache.read([hashes[key] for key in image_ids])
    picks = first_round(
        Embedding.fit(features, seed=settings.seed).apply(features),
        NamePrior.fit(names, features).scores(features),
        settings.round_size,
        np.random.default_rng(settings.seed),
    )
    return [rounds.Choice(image_ids[row], "first-round") for row in picks]


def _free_and_taken(project: Project) -> tuple[list[int], list[int]]:
    """The usable images outside the hold-out: those that may be picked, and all others."""
    is_free = (Image.state == ImageState.POOL) | rounds.is_replaceable()
    usable = (Image.split == Split.TRAIN) & (Image.state != ImageState.UNUSABLE)
    usable &= ~is_model_labelled()  # nobody has seen those, so they cover nothing
    usable &= ~(is_free & rounds.is_lost())
    with project.read() as session:
        rows = session.execute(
            select(Image.id, is_free).where(usable).order_by(Image.shuffle)
        ).all()
    return [key for key, free in rows if free], [key for key, free in rows if not free]
