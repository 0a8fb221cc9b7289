"""The Finish page, which shows one of three stages: the start, the rounds, or the audit."""

import streamlit as st

from annotator.crowd.finishing.report import report
from annotator.crowd.transactions import pending
from annotator.project import Project
from annotator.web import widgets
from annotator.web.pages.finish import audit, automatic, start
from annotator.web.pages.finish.parts import run_with_progress, stand_in_toggle
from db.tables import User


def show(project: Project, admin: User) -> None:
    st.title("Finish")
    widgets.confirmation()
    with st.container():  # always there, so that what follows keeps its place
        if pending.has_any(project):
            run_with_progress(lambda progress: pending.apply(project, progress), "Up to date.")
    settings = project.settings()
    if settings.demo:
        stand_in_toggle(project)
    if current := report(project):
        audit.show(project, admin, current)
    elif settings.auto_finish:
        automatic.show(project)
    else:
        start.show(project, admin)
