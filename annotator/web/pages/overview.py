"""The admin's home: what to do next, how far the project is, and what is stuck."""

import pandas as pd
import streamlit as st

from annotator import status
from annotator.guide import next_steps
from annotator.project import Project
from annotator.quality.forecast import forecast
from annotator.web import widgets
from annotator.web.pages import stuck
from annotator.web.visitor import live
from db.tables import User
from db.vocabulary import ImageState


def show(project: Project, admin: User) -> None:
    st.title("Overview")
    widgets.confirmation()
    if project.settings().demo:
        widgets.notice(
            "info",
            "This is a demo. The scenes are rendered, some come with their true labels, and your "
            "four colleagues are simulated. Rate a few images, answer the discussion that the "
            "first one starts, then retrain the model.",
        )
    _progress(project)
    stuck.show(project, admin)


@live
def _progress(project: Project) -> None:
    current = status.status(project)
    counts = current.counts
    for text in current.notices:
        widgets.notice("warning", text)

    with st.container(border=True):
        steps = next_steps(current)
        first_to_do = next((step for step in steps if not step.done), None)
        for step in steps:
            with st.container(horizontal=True, vertical_alignment="center"):
                mark = (
                    ":material/check_circle:" if step.done else ":material/radio_button_unchecked:"
                )
                st.markdown(f"{mark} **{step.title}.** {step.detail}", width="stretch")
                if not step.done:
                    widgets.page_button(
                        step.page, step.action, primary=step is first_to_do, width=120
                    )
    if not counts.images:
        return

    st.header("Progress")
    with st.container(horizontal=True, gap="medium"):
        st.metric("Images", f"{counts.images:,}", width="content")
        st.metric("Ratings given", f"{counts.ratings:,}", width="content")
        st.metric("Ratings needed now", f"{counts.ratings_needed:,}", width="content")
        st.metric("Round", counts.round, width="content")
    _shares(counts)
    if current.audit and current.audit.promise:
        st.write(current.audit.promise.sentence)
    st.write(forecast(project).summary)
    if any(attribute.settled for attribute in current.attributes):
        st.dataframe(
            pd.DataFrame(map(vars, current.attributes)),
            hide_index=True,
            placeholder="–",
            column_config={
                "name": "Attribute",
                "settled": "Settled by people",
                "positive": "Labelled 1",
                "alpha": st.column_config.NumberColumn(
                    "Agreement", format="%.2f", help="Krippendorff's alpha: 1 is perfect, 0 chance."
                ),
                "model_labels": "Labelled by the model" if counts.model_labelled else None,
            },
        )


def _shares(counts: status.Counts) -> None:
    parts = {
        "finished by people" if counts.model_labelled else "finished": counts.finished_by_people,
        "in dispute": counts.states[ImageState.DISPUTED],
        "open for rating": counts.states[ImageState.OPEN],
        "in the pool": counts.states[ImageState.POOL],
        "unusable": counts.states[ImageState.UNUSABLE],
    }
    if counts.model_labelled:
        parts["labelled by the model"] = counts.model_labelled
    widgets.shares(parts)
