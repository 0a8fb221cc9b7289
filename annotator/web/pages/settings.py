"""The project's settings."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from annotator.crowd import configure
from annotator.project import Project
from annotator.settings import Settings
from annotator.web import widgets
from annotator.web.pages import attributes
from annotator.web.pages.words import JUDGING
from annotator.weights import checked_weights
from db.tables import User
from learning.features.presets import PRESETS, preset_of

SELECTORS = {
    "addl": "A varied set of the images that the model is unsure of.",
    "addl-paper": "The ADDL paper's own rule, for comparison.",
    "random": "Without regard to the model.",
}
METHODS = {
    "cnn-rnn": "A compact CNN-RNN, with calibrated probabilities. The one for real work.",
    "cnn-rnn-paper": "The CNN-RNN at its published size, for comparison. Slow without a GPU.",
    "dpl": "The ADDL paper's dictionary pair learning, for comparison.",
    "kmeans-svm": "Clusters that the labels name, and then an SVM, for comparison.",
    "self-training": "An SVM that also learns from its own confident guesses, for comparison.",
}
FINE_TUNING = {
    "with a GPU": "Once there are enough labels. The result is used only if it proves better.",
    "always": "Without a GPU too, where a retrain can then take hours.",
    "never": "Retraining stays quick.",
}


def show(project: Project, _admin: User) -> None:
    st.title("Settings")
    widgets.confirmation()
    settings = project.settings()
    first, *others = st.tabs(["Attributes", "Guide", "Consensus", "Rounds and model", "Retraining"])
    with first:
        attributes.show(project)
    for tab, fields in zip(others, (_guide, _consensus, _rounds, _retraining), strict=True):
        with tab, st.form(fields.__name__, border=False, width=680):
            if fields is _consensus and (warning := configure.audit_warning(project)):
                widgets.notice("warning", warning)
            changes = fields(settings)
            # Beside the button, the answer is in view at the foot of a long form.
            with st.container(horizontal=True), widgets.showing_errors():
                if st.form_submit_button("Save", type="primary"):
                    _save(project, changes)
                    widgets.notice("good", "Saved.")


def _guide(settings: Settings) -> dict[str, object]:
    st.write(
        "Raters see the guide on their first visit, and whenever they press G. "
        "Choose its examples, and gold images, in the Gallery."
    )
    return {
        "guidelines": st.text_area(
            "Guidelines (plain text)", settings.guidelines, height=200
        ).strip(),
        "consent": st.text_area(
            "Consent (plain text, optional)",
            settings.consent,
            help="Raters get no image until they agree. If you change it, they are asked again.",
        ).strip(),
        "gold_every": st.number_input(
            "Mix in one gold image in every", 2, 1000, settings.gold_every, width=240
        ),
    }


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
        "selector": _choice("How the next images are chosen", SELECTORS, settings.selector),
        "backbone": _choice(
            "Backbone (after a change, every image's features are computed again)",
            {name: preset_of(name).caption for name in [*PRESETS, settings.backbone]},
            settings.backbone,
        ),
        "weights": st.text_input(
            "Its weights, as a file on the server (only if they cannot be downloaded)",
            settings.weights or "",
            placeholder="/path/to/open_clip_model.safetensors",
        ).strip(),
    }


def _retraining(settings: Settings) -> dict[str, object]:
    return {
        "auto_retrain": st.checkbox(
            "Retrain and open the next round as soon as a round is rated", settings.auto_retrain
        ),
        "method": _choice("What learns from the ratings", METHODS, settings.method),
        "fine_tune": _choice("Fine-tune the CNN", FINE_TUNING, settings.fine_tune),
    }


def _choice(label: str, captions: Mapping[str, str], current: str) -> str:
    options = list(captions)
    return st.radio(label, options, options.index(current), captions=list(captions.values()))


def _save(project: Project, changes: dict[str, Any]) -> None:
    if "weights" in changes:
        changes["weights"] = checked_weights(
            changes["backbone"], changes["weights"], project.folder
        )
    with st.spinner(JUDGING):
        configure.change_settings(project, **changes)
