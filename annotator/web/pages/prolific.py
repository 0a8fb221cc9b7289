"""The part of the People page for paid raters."""

import streamlit as st

from annotator.crowd import configure, studies
from annotator.project import Project
from annotator.text import counted
from annotator.web import widgets
from annotator.web.pages.words import JUDGING
from db.tables import User


def show(project: Project, admin: User) -> None:
    st.write(
        "A study link lets Prolific participants enrol themselves, rate their share and get your "
        "completion code. The Export page has their counts and times."
    )
    with st.form("study", border=False):
        with st.container(horizontal=True):
            places = st.number_input(
                "Places", 1, 10_000, 20, width=150, help="Allow for drop-outs."
            )
            quota = st.number_input("Images per participant", 1, 10_000, 100, width=190)
            code = st.text_input("Completion code from Prolific", width=260)
        undiscussed = st.checkbox(
            "Accept the mean of disputed ratings, since paid raters do not come back to discuss",
            project.settings().accept_undiscussed,
        )
        if st.form_submit_button("Make a study link", type="primary"):
            with widgets.showing_errors(), st.spinner(JUDGING):
                st.session_state["study_link"] = studies.create(project, admin, places, quota, code)
                configure.change_settings(project, accept_undiscussed=undiscussed)
    if link := st.session_state.get("study_link"):
        st.write("Paste this into Prolific as the study's URL. It is not stored, so do it now.")
        st.code(link, language=None, wrap_lines=True)

    for item in studies.progress(project):
        study = item.study
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**Study {study.id}**{' (closed)' if study.closed else ''}: {item.joined} of "
                f"{counted(study.places, 'place')} taken, {item.completed} completed, "
                f"{counted(study.quota, 'image')} each.",
                width="stretch",
            )
            if not study.closed and st.button("Close to newcomers", key=f"close-{study.id}"):
                studies.close(project, admin, study.id)
                widgets.done(f"Study {study.id} is closed. Those who have joined can finish.")
