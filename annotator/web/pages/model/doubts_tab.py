"""The tab that lists the settled labels which the model doubts."""

import streamlit as st

from annotator.base.text import counted
from annotator.insights import doubts
from annotator.insights.showable_images import format_chance
from annotator.project import Project
from annotator.web.pages.model import shared_widgets
from db.tables import TrainedModel


def show(project: Project, model: TrainedModel) -> None:
    if (found := doubts.find(project, model)) is None:
        st.write(
            "This model cannot check the labels that it was trained on. The default method can, "
            "from its next retrain."
        )
        return
    checked = counted(found.checked, "settled label")
    if not found.doubted:
        st.write(f"The model doubts none of {checked}.")
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write(
                f"The model doubts {found.doubted:,} of {checked}. Open an image to decide its "
                "label either way, or to reopen it."
            )
            st.button("Refresh", icon=":material/refresh:", type="tertiary")
    st.caption(
        "Each label is judged by a model that was not trained on it, and often it is the model "
        "that is wrong. Labels that an admin decided are left out. So are those of the hold-out "
        "and of an audit, since correcting them by the model's lead would flatter it."
    )
    shared_widgets.grid(
        (
            shared_widgets.tile(
                shared_widgets.gallery_link(each.image, each.file),
                each.file,
                *map(_words, each.doubts),
            )
            for each in found.images
        ),
        large=True,
    )
    if found.more_images:
        st.caption(f"The most doubted come first. {found.more_images:,} more follow as you decide.")


def _words(doubt: doubts.Doubt) -> str:
    label = "yes" if doubt.label else "no"
    return f"{doubt.attribute}: labelled {label}, but the model gives {format_chance(doubt.chance)}"
