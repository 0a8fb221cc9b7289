"""The tab that previews and imports a table of ratings or labels."""

import pandas as pd
import streamlit as st

from annotator.intake.table_preview import TablePreview, preview_table
from annotator.intake.tables import TableOptions
from annotator.project import Project
from annotator.web import widgets
from annotator.web.pages.imports.flags import BLANKS_AS_ZERO, MISSING, without_flags
from annotator.worker import imports

_CONTENTS: list[imports.Content] = ["ratings", "labels"]


def show(project: Project) -> None:
    content = st.radio(
        "What the table holds",
        _CONTENTS,
        format_func=str.capitalize,
        captions=[
            "Each person's answers: `file`, `rater`, and a column or a row for each attribute.",
            "Already agreed: `file`, and a column or a row for each attribute.",
        ],
    )
    # Under a new key the form is empty again.
    imported = st.session_state.setdefault("tables-imported", 0)
    file = st.file_uploader("CSV, TSV, xlsx, or Label Studio's JSON", key=f"table-{imported}")
    options = _ask_options(imported)
    if file is None:
        st.caption("You see what the table would change before anything is imported.")
        return

    choice = (file.file_id, content, *options.values())
    if st.session_state.get("table-previewed") != choice:
        with st.spinner("Reading the table…"):
            st.session_state["table-preview"] = preview_table(
                project,
                file.name,
                file.getvalue(),
                ratings=content == "ratings",
                **options,
            )
        st.session_state["table-previewed"] = choice
    preview: TablePreview = st.session_state["table-preview"]
    _show_preview(preview)

    if not preview.can_import:
        st.button("Check again", on_click=st.session_state.pop, args=["table-previewed"])
    # With the choice in its key, a click cannot confirm a scale that was typed after the preview.
    elif st.button("Import the table", type="primary", key=f"table-import-{hash(choice)}"):
        with widgets.showing_errors():
            upload = [(file.name, file.getvalue())]
            imports.request_uploads(project, content, upload, **options)
            st.session_state["tables-imported"] += 1
            st.rerun()


def _ask_options(imported: int) -> TableOptions:
    """Draw the options. All but the prefix describe one table, and clear after its import."""
    left, middle, right = st.columns(3)
    scale = left.text_input(
        "Scale",
        key=f"table-scale-{imported}",
        placeholder="0:1",
        help="The numbers that mean 0 and 1, such as `0:10`. An attribute can have its own: "
        "`0:10, sunny=1:5`.",
    )
    missing = middle.text_input(
        MISSING,
        key=f"table-missing-{imported}",
        help="A value that stands for unknown or uncertain in this table, such as `-1`.",
    )
    prefix = right.text_input("Prefix, if the images were added with one", key="table-prefix")
    blanks_as_zero = st.checkbox(
        BLANKS_AS_ZERO,
        key=f"table-blanks-{imported}",
        help="For a table that marks only what is present. Otherwise a blank cell is missing.",
    )
    return TableOptions(prefix=prefix, scale=scale, missing=missing, blanks_as_zero=blanks_as_zero)


def _show_preview(preview: TablePreview) -> None:
    st.subheader("Preview")
    if preview.problems:
        widgets.notice("error", without_flags(preview.problems))
    if preview.understood:
        st.text("\n".join(preview.understood), width="stretch")
    if preview.first_rows:
        st.caption("The first rows, as they were understood. A dash is missing, not 0.")
        st.dataframe(pd.DataFrame(preview.first_rows), hide_index=True, placeholder="–")
    if preview.report:
        if preview.report.notes:
            widgets.notice("warning", without_flags("\n".join(preview.report.notes)))
        widgets.notice("info", preview.changes)
