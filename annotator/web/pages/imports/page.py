"""Bringing in images, and tables of ratings or labels."""

import streamlit as st

from annotator import status
from annotator.jobs import imports, ledger
from annotator.project import Project
from annotator.text import counted
from annotator.web import widgets
from annotator.web.pages.imports import tables_tab
from annotator.web.visitor import live
from db.tables import User
from db.vocabulary import JobKind, JobState

_PREFIX_HELP = "Goes before every file name, like a folder. Needed when a name is already taken."


def show(project: Project, _admin: User) -> None:
    st.title("Import")
    upload, folder, table = st.tabs(["Upload images", "Folder on the server", "Ratings or labels"])

    with upload, st.form("upload", clear_on_submit=True, border=False):
        files = st.file_uploader("Images, or zips of images", accept_multiple_files=True)
        prefix, pattern = _options("upload")
        if st.form_submit_button("Add the uploaded images", type="primary"):
            with widgets.showing_errors():
                named = ((file.name, file.getvalue()) for file in files)
                imports.request_uploads(project, "images", named, prefix, pattern)

    with folder, st.form("folder", border=False):
        path = st.text_input("Path of a folder or zip on the machine that runs Fivefold")
        prefix, pattern = _options("folder")
        if st.form_submit_button("Add this folder", type="primary"):
            with widgets.showing_errors():
                imports.request_folder(project, path, prefix, pattern)

    with table:
        tables_tab.show(project)

    _report(project)


def _options(form: str) -> tuple[str, str]:
    with st.expander("Prefix and groups"):
        prefix = st.text_input("Prefix", key=f"{form}-prefix", help=_PREFIX_HELP)
        pattern = st.text_input(
            "Group pattern",
            key=f"{form}-pattern",
            placeholder=r"^(\w+)/",
            help="A regular expression that finds a camera or a day in the file name. "
            "A group is never split between training and the hold-out.",
        )
    return prefix, pattern


@live
def _report(project: Project) -> None:
    jobs = ledger.active(project)
    if importing := [job for job in jobs if job.kind is JobKind.IMPORT]:
        widgets.job_progress(importing[0])
        st.caption("You can leave this page: the import goes on.")
    elif images := status.count(project).images:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write(f"The project has {counted(images, 'image')}, and rating can start.")
            widgets.page_button("overview", "See the next step")
    if not importing:
        for job in jobs:
            if job.kind is JobKind.FEATURES:
                widgets.job_progress(job)

    if ended := [job for job in ledger.recent(project, JobKind.IMPORT, 10) if job.ended_at]:
        st.header("Recent imports")
    for job in ended:
        summary, *problems = job.outcome.split("\n")
        if job.state is JobState.FAILED:
            widgets.notice("error", job.outcome)
            continue
        widgets.notice("warning" if problems else "good", f"{imports.subject(job)}: {summary}")
        if problems:
            with st.container(height=240 if len(problems) > 6 else "content"):
                st.text("\n".join(problems))
