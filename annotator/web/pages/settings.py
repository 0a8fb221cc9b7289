"""The project's rules and attributes."""

import streamlit as st

from annotator.attributes import MAX_DESCRIPTION_LENGTH
from annotator.crowd import configure
from annotator.project import Project
from annotator.settings import Settings
from annotator.web import widgets
from db.tables import User
from learning.features.presets import PRESETS


def show(project: Project, _admin: User) -> None:
    st.title("Settings")
    settings = project.settings()
    attributes, crowd, learning = st.tabs(["Attributes", "Consensus", "Rounds and model"])
    with attributes:
        _attributes(project)
    for tab, fields in ((crowd, _consensus), (learning, _rounds)):
        with tab, st.form(fields.__name__, border=False, width=620):
            changes = fields(settings)
            if st.form_submit_button("Save", type="primary"):
                with widgets.showing_errors():
                    configure.change_settings(project, **changes)
                    widgets.notice("good", "Saved.")


def _attributes(project: Project) -> None:
    st.write("Raters see the descriptions on the desk. Ratings follow a change of name.")
    with st.form("attributes", border=False):
        edits = {}
        for place, attribute in enumerate(project.attributes(), 1):
            left, right = st.columns([1, 3])
            edits[attribute.id] = (
                left.text_input(f"Attribute {place}", attribute.name),
                right.text_input(
                    "Description",
                    attribute.description,
                    max_chars=MAX_DESCRIPTION_LENGTH,
                    key=f"description-{attribute.id}",
                ),
            )
        if st.form_submit_button("Save", type="primary"):
            with widgets.showing_errors():
                configure.edit_attributes(project, edits)
                widgets.notice("good", "Saved.")


def _consensus(settings: Settings) -> dict[str, object]:
    st.write("Every image is judged again when these change. No rating is lost.")
    return {
        "raters": st.number_input("Raters per image", 1, 100, settings.raters),
        "variance_threshold": st.number_input(
            "Variance above which a doubtful label is disputed",
            0.0,
            0.5,
            settings.variance_threshold,
            step=0.0025,
            format="%.4f",
        ),
        "variance_alone": st.checkbox(
            "Dispute on variance alone, even when the label is not in doubt",
            settings.variance_alone,
        ),
        "accept_undiscussed": st.checkbox(
            "Accept the mean without discussion (for paid crowds, who do not come back)",
            settings.accept_undiscussed,
        ),
    }


def _rounds(settings: Settings) -> dict[str, object]:
    selectors = ["addl", "addl-paper", "random"]
    backbones = list(dict.fromkeys([*PRESETS, settings.backbone]))
    return {
        "round_size": st.number_input("Images per round", 1, 5000, settings.round_size),
        "rounds_ahead": st.number_input(
            "Rounds that a fast rater may be ahead", 0, 20, settings.rounds_ahead
        ),
        # A field that starts with a number cannot be emptied, so 0 stands for none.
        "budget": st.number_input("Budget of ratings (0 for none)", 0, value=settings.budget or 0)
        or None,
        "hold_out_share": st.number_input(
            "Share of new images to hold out for scoring", 0.0, 0.5, settings.hold_out_share
        ),
        "hold_out_limit": st.number_input(
            "…but no more than this many", 0, value=settings.hold_out_limit
        ),
        "selector": st.radio(
            "Selector", selectors, selectors.index(settings.selector), horizontal=True
        ),
        "backbone": st.radio(
            "Backbone",
            backbones,
            backbones.index(settings.backbone),
            horizontal=True,
            disabled=settings.weights is not None,
            help="Changing it computes every image's features again.",
        ),
    }
