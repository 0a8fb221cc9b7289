"""The models' scores on the hold-out: the latest in full, and all as a learning curve."""

import pandas as pd
from sqlalchemy import exists, select

from annotator.crowd.queue import rounds
from annotator.insights.advice import Advice, Comparison, advise
from annotator.insights.showable_images import names_by_column
from annotator.project import Project
from annotator.project.trained_models import describe_macro_f1, hold_out_scores, latest_model
from db.tables import Image, TrainedModel
from db.vocabulary import ImageState
from learning.insights.gain import Gain


def latest(project: Project) -> TrainedModel | None:
    with project.read() as session:
        return latest_model(session)


def curve(project: Project) -> pd.DataFrame:
    """The learning curve: a row for the last scored model of each training size.

    Its columns are `images`, `scored_on`, `attributes` (how many `f1` averages), `f1`, and the
    `low` and `high` of that.
    """
    with project.read() as session:
        models = session.scalars(select(TrainedModel).order_by(TrainedModel.id)).all()
    by_size = {}
    for model, scores in zip(models, map(hold_out_scores, models), strict=True):
        if (f1 := scores["macro_f1"]) is not None:
            averaged = sum(each is not None for each in scores["f1"])
            low, high = scores["interval"] or (None, None)
            by_size[model.trained_on] = (model.scored_on, averaged, f1, low, high)
    rows = [(images, *figures) for images, figures in sorted(by_size.items())]
    columns = ["images", "scored_on", "attributes", "f1", "low", "high"]
    return pd.DataFrame(rows, columns=columns, dtype=float)


def headline(project: Project, model: TrainedModel) -> str | None:
    """The model's macro-F1 in words, with the attributes that it averages, retired or not."""
    return describe_macro_f1(model, project.attributes(retired_too=True))


def by_attribute(project: Project, model: TrainedModel) -> pd.DataFrame:
    """A row per `attribute` in use: `precision`, `recall`, `f1` and the hold-out's `positives`."""
    figures = ("precision", "recall", "f1", "positives")
    table = pd.DataFrame({name: hold_out_scores(model)[name] for name in figures}, dtype=float)
    return pd.DataFrame({"attribute": names_by_column(project, model)}).join(table)


def advice(project: Project, model: TrainedModel) -> Advice | None:
    """Advise on more rounds. None if the pool is used up, or an audit has taken it."""
    with project.read() as session:
        in_pool = session.scalar(select(exists().where(Image.state == ImageState.POOL)))
        if not in_pool or rounds.audit_controls_queue(session):
            return None
    if (since := model.details.get("since")) is None:
        return advise(None)
    return advise(
        Comparison(since["trained_on"], model.trained_on, since["scored_on"], Gain(*since["gain"]))
    )
