"""The Export page: downloading the tables, and packing the zip for Hugging Face."""

import streamlit as st

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure
from annotator.exports import manifest, packing
from annotator.exports.empty_tables import empty_tables
from annotator.exports.exporter import TABLES, Format, describe
from annotator.exports.packing import WITHDRAWN_NOTICE, ZIP_NAME
from annotator.jobs import ledger
from annotator.project import Project
from annotator.web import widgets
from annotator.web.live import live
from annotator.web.messages import quote_commands
from annotator.web.pages.wording import format_time
from annotator.web.stored_form import StoredForm
from db.tables import User
from db.vocabulary import JobKind, JobState

BUTTON_WIDTH = 220
_CARD_FIELDS = (
    (
        ("title", "Title", None),
        ("creator", "Creator", None),
        ("licence", "Licence", "Such as CC-BY-4.0. If empty, none is stated."),
    ),
    (
        ("url", "Web page", "Where the dataset will be published, starting with https://."),
        (
            "published",
            "Date of publication",
            "Such as 2027-03-31. If empty, the day of the last change.",
        ),
    ),
)


def show(project: Project, _admin: User) -> None:
    st.title("Export")
    st.write(
        "To pin an export in a paper, download it and then its manifest, "
        "which has the settings, the counts and the checksum of your last download."
    )
    people_only = st.checkbox(
        "People only: leave out the images that have any label of the model's"
    )
    has_rows = _dataset(project, people_only)
    with st.container(border=True):
        _with_images(project, people_only, has_rows)
    empty = empty_tables(project)
    for table in TABLES:
        if table is not Format.DATASET:
            _table(table, empty.get(table, ""), disabled=table in empty)


def _dataset(project: Project, people_only: bool) -> bool:
    """Draw the dataset's download, and return whether it has any rows."""
    try:
        report = describe(project, Format.DATASET, people_only=people_only)
        summary, empty = report.summary, report.rows == 0
    except FivefoldError as error:
        summary, empty = str(error), True
    _table(Format.DATASET, summary, "?people_only=1" if people_only else "", disabled=empty)
    return not empty


def _table(table: Format, remark: str, query: str = "", *, disabled: bool) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xsmall"):
            st.markdown(f"**{table.capitalize()}.** {table.spec.description}")
            if remark:
                st.text(quote_commands(remark))
        _links(f"{table}.csv", query, primary=table is Format.DATASET, disabled=disabled)


def _with_images(project: Project, people_only: bool, has_rows: bool) -> None:
    job = ledger.latest(project, JobKind.PACKING)
    busy = job is not None and job.state is JobState.RUNNING
    st.markdown(
        "**Hugging Face.** The dataset with its images at full quality, less their location "
        "data, and with a dataset card and Croissant metadata."
    )
    form = StoredForm("card", lambda: project.settings().model_dump())

    def pack(edits: dict[str, object]) -> str:
        configure.change_settings(project, **edits)
        packing.start(project, people_only)
        return "The card's details are saved."

    with st.form("card", border=False, enter_to_submit=False):
        for row in _CARD_FIELDS:
            for column, (name, label, hint) in zip(st.columns(3), row, strict=False):
                with column:
                    form.text(name, label, help=hint)
        form.submit("Pack the zip", pack, type="secondary", disabled=busy or not has_rows)
    if busy:
        _packing(project)
        return
    if job and job.state is JobState.FAILED:
        widgets.notice("error", f"The zip was not packed. {job.outcome}")
    if packed := packing.packed_zip(project):
        unwanted = people_only and packed.has_model_labels
        if packed.is_withdrawn:
            widgets.notice("warning", WITHDRAWN_NOTICE)
        elif unwanted:
            widgets.notice(
                "warning", "This zip has the model's labels. Pack it again without them."
            )
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                size = f"{packed.megabytes:,.1f} MB"
                st.text(f"Packed on {format_time(packed.at)}, {size}. {packed.summary}")
                st.button("Delete the zip", on_click=packing.discard, args=(project,))
            _links(ZIP_NAME, primary=True, disabled=unwanted or packed.is_withdrawn)


@live
def _packing(project: Project) -> None:
    job = ledger.latest(project, JobKind.PACKING)
    if job is None or job.state is not JobState.RUNNING:
        st.rerun()
    widgets.progress(job.step or "Starting", job.done, job.total)
    st.caption("It runs in the background. People can go on rating, and you can leave.")


def _links(name: str, query: str = "", *, primary: bool, disabled: bool) -> None:
    with st.container(horizontal=True, width="content", gap="xsmall"):
        st.link_button(
            f"Download {name}",
            f"/exports/{name}{query}",
            type="primary" if primary else "secondary",
            disabled=disabled,
            width=BUTTON_WIDTH,
        )
        st.link_button("Manifest", f"/exports/{name}{manifest.SUFFIX}", disabled=disabled)
