"""The tab that shows how often each label is 1, and which labels go together."""

from collections.abc import Mapping

import streamlit as st

from annotator.project import Project
from annotator.quality import labels
from annotator.quality.loading import settled_labels
from annotator.web import widgets
from annotator.web.pages.quality import charts


def show(project: Project, names: Mapping[int, str]) -> None:
    settled = settled_labels(project, names)
    st.header("How often each label is 1")
    if settled.empty:
        st.write("No label is settled yet. Rate some images, or import labels that you have.")
        widgets.page_button("rate", "Rate images")
        return
    st.write("Out of the images on which people have settled the attribute.")
    st.altair_chart(charts.label_counts(labels.counts(settled)))
    if len(names) > 1:
        st.header("Which labels go together")
        st.write("Of the images with the label on the left, the share that has the one on top too.")
        st.altair_chart(
            charts.heat_map(labels.co_occurrence(settled)), width=charts.heat_map_width(names)
        )
        st.caption("A dash means that there is no such image yet.")
