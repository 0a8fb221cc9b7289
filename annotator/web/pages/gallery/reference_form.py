"""Making an image gold or an example, with the admin's own strengths."""

import streamlit as st

from annotator.crowd import references
from annotator.crowd.timeline import AttributeState, Timeline
from annotator.project import Project
from annotator.web import widgets
from annotator.web.pages.words import STATES
from db.tables import User
from db.vocabulary import ReferenceUse

_NOW = {ReferenceUse.GOLD: "gold", ReferenceUse.EXAMPLE: "an example"}


def show(project: Project, admin: User, found: Timeline) -> None:
    image_id, reference = found.image.id, found.reference
    title = f"This image is {_NOW[reference.use]}" if reference else "Make it gold or an example"
    with st.expander(title):
        st.caption(
            "Gold is mixed unannounced into raters' work, and a few are offered as practice. "
            "Examples are shown in the raters' guide."
        )
        with st.form(f"gallery-reference-{image_id}", border=False, enter_to_submit=False):
            uses = list(ReferenceUse)
            use = st.radio(
                "Use it as",
                uses,
                index=uses.index(reference.use) if reference else 0,
                format_func=STATES.__getitem__,
                horizontal=True,
                key=f"gallery-use-{image_id}",
            )
            st.caption("Your strengths, from 0 to 1. They also decide the labels: yes from 0.5 up.")
            with st.container(gap="xsmall"):
                typed = {
                    each.attribute.id: _strength(image_id, place, each)
                    for place, each in enumerate(found.attributes, start=1)
                }
            note = st.text_area(
                "Note for raters (optional)",
                reference.note if reference else "",
                max_chars=references.MAX_NOTE_LENGTH,
                height=80,
                key=f"gallery-note-{image_id}",
            )
            if st.form_submit_button("Save", type="primary"):
                given = {key: value for key, value in typed.items() if value is not None}
                with widgets.showing_errors():
                    references.set_reference(project, admin, image_id, use, given, note)
                    widgets.done(f"The image is now {_NOW[use]}.")
        if reference and st.button(f"Stop using it as {_NOW[reference.use]}"):
            references.remove_reference(project, admin, image_id)
            widgets.done(f"The image is no longer {_NOW[reference.use]}. Its labels stay decided.")


def _strength(image_id: int, place: int, each: AttributeState) -> float | None:
    """A box that can be empty, where a slider would always give some value."""
    # A new label starts the box afresh, so that a strength left in it cannot undo a decision.
    label = each.consensus and each.consensus.label
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.text(each.attribute.name, width="stretch")
        return st.number_input(
            f"Strength of attribute {place}",
            0.0,
            1.0,
            each.suggested_strength,
            step=0.1,
            format="%g",
            placeholder="0 to 1",
            label_visibility="collapsed",
            width=150,
            key=f"gallery-strength-{image_id}-{each.attribute.id}-{label}",
        )
