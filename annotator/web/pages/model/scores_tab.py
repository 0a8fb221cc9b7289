"""The tab with the learning curve, and the latest model's precision and recall."""

import streamlit as st

from annotator.insights import scores
from annotator.project import Project
from annotator.project.trained_models import hold_out_scores
from annotator.web.pages.model import charts
from db.tables import TrainedModel


def show(project: Project, model: TrainedModel) -> None:
    if hold_out_scores(model)["macro_f1"] is None:
        st.write(
            "The hold-out had no positive label to score this model on when it was trained. "
            "Rate on, then retrain."
        )
        return
    left, right = st.columns(2, gap="large")
    with left:
        st.header("Learning curve")
        st.altair_chart(charts.curve(scores.curve(project)))
        st.caption(
            "Lines are 95% intervals. Each model was scored on the hold-out images that were "
            "settled by then, and on the attributes that showed in them, so the first scores are "
            "rough."
        )
    with right:
        st.header("By attribute")
        table = scores.by_attribute(project, model)
        st.dataframe(
            table,
            hide_index=True,
            placeholder="–",
            height="content",
            column_config={"attribute": "Attribute", "positives": "Yes"}
            | {
                name.lower(): st.column_config.NumberColumn(name, format="%.2f")
                for name in ("Precision", "Recall", "F1")
            },
        )
        st.caption(
            "Precision is the share of the model's yeses that are right, and recall the share of "
            "people's yeses that it finds. Yes counts those in the hold-out: with few, both "
            "figures are rough, and with none there is no F1."
        )
