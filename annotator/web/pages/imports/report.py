"""The import that is running, and what came of the recent ones."""

from html import escape

import streamlit as st

from annotator.base.text import counted
from annotator.jobs import ledger
from annotator.project import Project, catalogue
from annotator.web import widgets
from annotator.web.live import live
from annotator.web.pages.imports.flags import without_flags
from annotator.web.pages.wording import format_time
from annotator.worker import imports
from db.tables import Job
from db.vocabulary import JobKind, JobState

_RECENT = 10


@live
def show(project: Project) -> None:
    with st.container():  # so that the reports below keep their places
        _show_work(project)
    if ended := [job for job in ledger.recent(project, JobKind.IMPORT, _RECENT) if job.ended_at]:
        st.header("Recent imports")
    for job in ended:
        with st.container(border=True, key=f"import-{job.id}"):
            _show_outcome(project, job)


def _show_work(project: Project) -> None:
    jobs = ledger.active(project)
    if importing := next((job for job in jobs if job.kind is JobKind.IMPORT), None):
        widgets.job_progress(project, importing)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("You can leave this page: the import goes on.")
            if imports.can_stop(importing) and st.button("Stop", key=f"stop-{importing.id}"):
                imports.stop(project, importing)
                st.rerun()
        return
    if images := catalogue.count_images(project):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write(f"The project has {counted(images, 'image')}, and rating can start.")
            widgets.page_button("overview", "See the next step")
    for job in jobs:
        if job.kind is JobKind.FEATURES and job.state is JobState.RUNNING:
            widgets.job_progress(project, job)


def _show_outcome(project: Project, job: Job) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(
            f'<p class="ff-import"><b>{escape(imports.subject(job))}</b> '
            f"<time>{format_time(job.ended_at or job.requested_at)}</time></p>"
        )
        if imports.can_repeat(job) and st.button("Import again", key=f"import-again-{job.id}"):
            imports.repeat(project, job)
            st.rerun()
    if job.state is JobState.FAILED:
        widgets.notice(
            "info" if job.outcome == imports.STOPPED else "error", without_flags(job.outcome)
        )
        return
    summary, notes, problems = imports.ImportOutcome.of(job)
    widgets.notice("warning" if problems else "good", summary)
    if notes:
        st.html(_listed("ff-notes", list(map(without_flags, notes))))
    if problems:
        st.html(_listed("ff-problems", list(map(without_flags, problems))))


def _listed(kind: str, lines: list[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    return f'<ul class="{kind}" tabindex="0">{items}</ul>'
