"""Asking for confirmation, and then removing images."""

from collections.abc import Set

import streamlit as st

from annotator.base.text import counted
from annotator.project import Project
from annotator.upkeep import removal
from annotator.web import widgets


def ask_and_remove(project: Project, image_ids: Set[int]) -> None:
    """Draw the confirmation and the button that remove these images."""
    images, work = (
        counted(len(image_ids), "image"),
        removal.count_ratings_and_decisions(project, image_ids),
    )
    if work:
        widgets.notice(
            "warning",
            f"This also deletes {work}. To keep those, set the images aside in the gallery.",
        )
    # The key withdraws a confirmation when the images change, or someone rates one.
    sure = st.checkbox(
        f"Yes, delete {images} for good" + (f", with {work}" if work else ""),
        key=f"remove-sure-{hash((frozenset(image_ids), work))}",
    )
    if st.button(f"Remove {images}", type="primary", disabled=not sure) and sure:
        with widgets.showing_errors():
            with st.spinner("Removing…"):
                summary = removal.remove_images(project, image_ids, with_ratings=bool(work))
            st.session_state["removals"] = removal_count() + 1
            widgets.finish_action(summary)


def removal_count() -> int:
    """How many removals this tab has made. A widget with this in its key empties after each."""
    return int(st.session_state.get("removals", 0))
