"""Importing a table of ratings or labels."""

import streamlit as st

from annotator.jobs import imports
from annotator.project import Project
from annotator.web import widgets


def show(project: Project) -> None:
    with st.form("table", clear_on_submit=True, border=False):
        contents: list[imports.Content] = ["ratings", "labels"]
        content = st.radio(
            "What the table holds",
            contents,
            format_func=str.capitalize,
            captions=[
                "Columns `file`, `rater`, and a strength from 0 to 1 for each attribute.",
                "Already agreed: columns `file`, and a label or a strength for each attribute.",
            ],
        )
        file = st.file_uploader("CSV file")
        prefix = st.text_input("Prefix, if the images were added with one", key="table-prefix")
        if st.form_submit_button("Import the table", type="primary"):
            with widgets.showing_errors():
                chosen = [(file.name, file.getvalue())] if file else []
                imports.request_uploads(project, content, chosen, prefix)
