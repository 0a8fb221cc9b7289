"""What a retrain works out for the Model page, which cannot run the model itself."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from annotator.base.errors import FivefoldError
from annotator.insights.showing import hidden_ids
from annotator.insights.stored import Activations, CrossValidated, Layout, Stored
from annotator.project import Project
from annotator.project.trained_models import Predictions
from annotator.training.examples import Examples
from annotator.training.survey import Survey
from db.tables import Image, TrainedModel
from learning.features.cache import FeatureCache
from learning.insights.gain import macro_f1_gain
from learning.insights.layout import lay_out
from learning.models.contract import ChecksItself, ShowsWhere
from learning.models.embedding import unit
from learning.models.model import Model
from learning.models.targets import THRESHOLD

SAMPLE = 2000
LAYOUT_WIDTH = 48  # of the embedding's leading dimensions
LIT_PER_ATTRIBUTE, LIT_IN_ALL = 16, 256
# An earlier model is compared if it had this share of the images. The nearest to a half is best.
LEAST_SHARE, BEST_SHARE, MOST_SHARE = 0.25, 0.5, 0.8


def insights(
    project: Project,
    model: Model,
    survey: Survey,
    training: Examples,
    cache: FeatureCache,
    seed: int,
) -> Iterator[Stored]:
    """Whichever this model can give. Only a sample is looked at, however large the pool."""
    if isinstance(model.classifier, ChecksItself):
        chances = model.classifier.cross_validated.astype(np.float32)
        yield CrossValidated(np.array(training.image_ids, np.int64), chances)
    with project.read() as session:
        hidden = hidden_ids(session)
    # The survey is in the project's random order.
    sample = np.flatnonzero(~np.isin(survey.image_ids, hidden))[:SAMPLE]
    if not len(sample):
        return
    vectors = unit(survey.vectors[:, :LAYOUT_WIDTH])
    points = lay_out(vectors[sample], np.random.default_rng(seed))
    yield Layout(vectors.astype(np.float16), sample, points)

    if isinstance(model.classifier, ShowsWhere):
        probabilities = survey.prediction.probabilities
        count = min(LIT_PER_ATTRIBUTE, LIT_IN_ALL // probabilities.shape[1])
        rows = sample[[telling(column, count) for column in probabilities[sample].T]]
        image_ids, columns = survey.image_ids[rows], np.arange(len(rows))[:, None]
        distinct, places = np.unique(image_ids, return_inverse=True)
        with project.read() as session:
            hashes = select(Image.sha256).where(Image.id.in_(distinct.tolist())).order_by(Image.id)
            features = cache.read(session.scalars(hashes).all())
        maps = model.classifier.activations(model.reader.read(features))
        maps -= maps.mean(axis=0)  # what a position adds in every image says nothing of this one
        yield Activations(image_ids, probabilities[rows, columns], maps[places, columns])


def telling(chances: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """Of (N,) chances, the highest and as many of the least sure, from the highest down."""
    surest, others = np.split(np.argsort(-chances, kind="stable"), [count // 2])
    unsure = np.argsort(np.abs(chances[others] - THRESHOLD), kind="stable")[: count - len(surest)]
    return np.concatenate([surest, others[np.sort(unsure)]])


def since_earlier(
    project: Project, new: TrainedModel, survey: Survey, test: Examples
) -> dict[str, Any] | None:
    """What a new model gains on an earlier one of its kind, both scored on today's hold-out."""
    sizes = TrainedModel.trained_on.between(
        LEAST_SHARE * new.trained_on, MOST_SHARE * new.trained_on
    )
    with project.read() as session:
        models = session.scalars(select(TrainedModel).where(sizes).order_by(-TrainedModel.id)).all()
    half = BEST_SHARE * new.trained_on
    for old in sorted(models, key=lambda each: abs(math.log(each.trained_on / half))):
        if any(old.details.get(key) != new.details[key] for key in ("attribute_ids", "recipe")):
            continue
        try:
            then = Predictions.load(project, old)
        except FivefoldError:  # no retrain depends on an old model's file
            continue
        rows = np.flatnonzero(np.isin(then.image_ids, test.image_ids))
        before = dict(zip(then.image_ids[rows].tolist(), rows, strict=True))
        both = test.among(before)
        gain = macro_f1_gain(
            both.targets,
            both.groups,
            then.probabilities[[before[key] for key in both.image_ids]],
            survey.prediction.probabilities[survey.rows(both.image_ids)],
        )
        return gain and {"trained_on": old.trained_on, "scored_on": len(before), "gain": gain}
    return None
