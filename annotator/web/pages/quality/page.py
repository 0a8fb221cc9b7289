"""How far the ratings can be trusted: agreement, labels, raters and the variance check."""

from collections.abc import Callable, Mapping

import streamlit as st

from annotator.crowd import state
from annotator.project import Project
from annotator.quality import labels, reliability, spread
from annotator.quality.strengths import load_strengths
from annotator.web import widgets
from annotator.web.pages.quality import charts, raters_tab, threshold_tab
from db.tables import User


def show(project: Project, admin: User) -> None:
    st.title("Quality")
    state.meet_deadlines(project)
    names = {attribute.id: attribute.name for attribute in project.attributes()}
    tabs: dict[str, Callable[[], None]] = {
        "Agreement": lambda: _agreement(project, names),
        "Labels": lambda: _labels(project, names),
        "Raters": lambda: raters_tab.show(project, admin, names),
        "Disputes": lambda: threshold_tab.show(project),
    }
    for tab, draw in zip(
        st.tabs(list(tabs), key="quality", on_change="rerun"), tabs.values(), strict=True
    ):
        if tab.open:
            with tab:
                draw()


def _agreement(project: Project, names: Mapping[int, str]) -> None:
    with project.read() as session:
        strengths = load_strengths(session)
    alphas = reliability.alphas(strengths, names)

    st.header("How much raters agree")
    if alphas.empty:
        st.write("Agreement shows once two people have rated the same image.")
        widgets.page_button("people", "Invite raters")
    else:
        st.write(
            "Krippendorff's alpha is 1 when raters give equal strengths, and 0 when they agree no "
            "more than by chance. Real crowds often score 0.2 to 0.6, and the mean of several "
            "raters is steadier than any one. If an attribute lags, sharpen its description."
        )
        st.altair_chart(charts.alphas(alphas))
        st.caption(
            f"Lines are 95% intervals, which need {reliability.MIN_IMAGES} images. An attribute "
            "that always got the same strength has no alpha. A low alpha blocks nothing."
        )
        with st.expander("The figures"):
            figures = {"alpha": "Alpha", "low": "From", "high": "To"}
            st.dataframe(
                alphas,
                hide_index=True,
                placeholder="–",
                column_config={"attribute": "Attribute", "stage": "Ratings", "images": "Images"}
                | {k: st.column_config.NumberColumn(v, format="%.3f") for k, v in figures.items()},
            )

    if histograms := spread.histograms(strengths, names):
        st.header("The spread of strengths")
        st.write("Blind ratings, to the nearest tenth. A hump near 0.5 makes for close calls.")
        with st.container(horizontal=True, gap="medium"):
            for name, table in histograms.items():
                st.altair_chart(charts.histogram(name, table), width=285)


def _labels(project: Project, names: Mapping[int, str]) -> None:
    with project.read() as session:
        settled = labels.load_labels(session, names)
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
        st.altair_chart(charts.heat_map(labels.co_occurrence(settled)), width=charts.side(names))
        st.caption("A dash means that there is no such image yet.")
