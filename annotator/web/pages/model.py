"""Retraining, the hold-out scores and the images chosen next."""

import altair as alt
import pandas as pd
import streamlit as st

from annotator import status
from annotator.jobs import ledger
from annotator.project import Project
from annotator.text import counted
from annotator.web import widgets
from annotator.web.pages.words import REASONS
from annotator.web.visitor import live
from db.tables import User
from db.vocabulary import JobKind, JobState

SHOWN = 60


def show(project: Project, _admin: User) -> None:
    st.title("Model")
    models = status.models(project)
    _retraining(project, _last_ended(project))

    st.header("Hold-out scores")
    if not models:
        st.write("There is no model yet. Retrain once some images are rated.")
    elif not models[-1].scored_on:
        st.write(
            "No hold-out image was settled when this model was trained. Rate on, then retrain."
        )
    else:
        _scores(models)

    st.header("Chosen next")
    if chosen := status.chosen_next(project, SHOWN):
        counts = status.count(project)
        st.write(
            f"Open for rating, the latest round first: {counted(counts.round_unfinished, 'image')}."
        )
        widgets.thumbnails((image, file, REASONS[image.reason or ""]) for image, file in chosen)
    else:
        st.write("No image is waiting. Retrain to choose the next round.")


def _last_ended(project: Project) -> int | None:
    last = ledger.latest(project, JobKind.RETRAIN)
    return last.id if last and last.ended_at else None


@live
def _retraining(project: Project, shown: int | None) -> None:
    if _last_ended(project) not in (shown, None):
        st.rerun()  # the rest of the page is out of date
    last = ledger.latest(project, JobKind.RETRAIN)
    busy = last is not None and last.state in ledger.ACTIVE
    if st.button("Retrain and choose the next images", type="primary", disabled=busy):
        ledger.request(project, JobKind.RETRAIN)
        st.rerun()
    if last and busy:
        widgets.job_progress(last)
        st.caption("It runs in the background. People can go on rating, and you can leave.")
        return
    if last and last.state is JobState.DONE:
        widgets.notice("good", last.outcome)
    for text in status.failures(project):
        widgets.notice("error", text)
    for job in ledger.active(project):
        if job.kind is JobKind.FEATURES:
            widgets.job_progress(job)
            st.caption("A retrain does not wait: it chooses among the images that are ready.")


def _scores(models: list[status.ModelStatus]) -> None:
    latest = models[-1]
    with st.container(horizontal=True, gap="medium"):
        macro_f1 = None if latest.macro_f1 is None else f"{latest.macro_f1:.3f}"
        st.metric("Macro-F1", macro_f1, width="content")
        st.metric("Images trained on", f"{latest.trained_on:,}", width="content")
        st.metric("Images scored on", f"{latest.scored_on:,}", width="content")
    if latest.scored_on < 50:
        st.caption("So few images give a rough score. It steadies as more rounds are rated.")

    share = {
        name: st.column_config.NumberColumn(name.capitalize(), format="%.2f")
        for name in ("precision", "recall", "f1")
    }
    st.dataframe(
        pd.DataFrame(map(vars, latest.attributes)),
        hide_index=True,
        placeholder="–",
        column_config={"name": "Attribute", **share, "positives": "Labelled 1"},
    )
    curve = pd.DataFrame(
        {"images": model.trained_on, "f1": model.macro_f1}
        for model in models
        if model.macro_f1 is not None
    )
    if len(curve) > 1:
        st.altair_chart(
            alt.Chart(curve.drop_duplicates("images", keep="last"), height=220)
            .mark_line(point=alt.OverlayMarkDef(color="#17808a", size=60), color="#17808a")
            .encode(
                alt.X("images:Q", title="Images trained on"),
                alt.Y("f1:Q", title="Macro-F1", scale=alt.Scale(domain=[0, 1])),
            )
        )
