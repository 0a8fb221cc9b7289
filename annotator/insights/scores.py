"""The models' scores on the hold-out: the latest in full, and all as a learning curve."""

import pandas as pd
from sqlalchemy import exists, select

from annotator.crowd import rounds
from annotator.insights.advice import Advice, Comparison, advise
from annotator.insights.showing import learnt
from annotator.project import Project
from annotator.trained import latest_model
from db.tables import Image, TrainedModel
from db.vocabulary import ImageState
from learning.insights.gain import Gain


def latest(project: Project) -> TrainedModel | None:
    with project.read() as session:
        return latest_model(session)


def curve(project: Project) -> pd.DataFrame:
    """The last scored model of each size: `images`, `scored_on`, `f1`, and its `low` and `high`."""
    with project.read() as session:
        models = session.scalars(select(TrainedModel).order_by(TrainedModel.id)).all()
    by_size = {
        model.trained_on: (model.scored_on, f1, *(model.details.get("interval") or (None, None)))
        for model in models
        if (f1 := model.details["scores"]["macro_f1"]) is not None
    }
    rows = [(images, *figures) for images, figures in sorted(by_size.items())]
    return pd.DataFrame(rows, columns=["images", "scored_on", "f1", "low", "high"], dtype=float)


def by_attribute(project: Project, model: TrainedModel) -> pd.DataFrame:
    """Per `attribute` in use: `precision`, `recall` and `f1`, and the hold-out's `positives`."""
    figures = ("precision", "recall", "f1", "positives")
    table = pd.DataFrame({name: model.details["scores"][name] for name in figures}, dtype=float)
    return pd.DataFrame({"attribute": learnt(project, model)}).join(table)


def advice(project: Project, model: TrainedModel) -> Advice | None:
    """None when there is nothing to decide: the pool is used up, or an audit has taken it."""
    with project.read() as session:
        in_pool = session.scalar(select(exists().where(Image.state == ImageState.POOL)))
        if not in_pool or rounds.audit_leads(session):
            return None
    if (since := model.details.get("since")) is None:
        return advise(None)
    return advise(
        Comparison(since["trained_on"], model.trained_on, since["scored_on"], Gain(*since["gain"]))
    )
