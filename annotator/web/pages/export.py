"""Downloads."""

import streamlit as st

from annotator.errors import FivefoldError
from annotator.exports.formats import Format, describe
from annotator.project import Project
from db.tables import User

_CONTENTS = {
    Format.DATASET: "The labels and strengths of every finished image.",
    Format.RATINGS: "Each rater's strengths, under a pseudonym.",
    Format.QUEUE: "The images that are open for rating.",
    Format.PREDICTIONS: "The model's probabilities for every image.",
    Format.PAYMENTS: "How much each person rated, and for how long. It has names: keep it private.",
}


def show(project: Project, _admin: User) -> None:
    st.title("Export")
    for table, contents in _CONTENTS.items():
        try:
            report = describe(project, table)
            summary, empty = report.summary, report.rows == 0
        except FivefoldError as error:
            summary, empty = str(error), True
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                st.markdown(f"**{table.capitalize()}.** {contents}")
                st.text(summary.replace("`", ""))
            st.link_button(
                f"Download {table}.csv",
                f"/exports/{table}.csv",
                type="primary" if table is Format.DATASET else "secondary",
                disabled=empty,
                width=220,
            )
