"""Making an image gold or an example, with the admin's own strengths."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import timeline
from annotator.crowd.admin.timeline import Timeline
from annotator.crowd.desk import gold_and_examples
from annotator.crowd.transactions.withdrawal_guard import WouldWithdrawError
from annotator.project import Project
from annotator.web import widgets
from annotator.web.pages import withdrawal
from annotator.web.pages.wording import STATES
from annotator.web.stored_form import StoredForm
from db.tables import User
from db.vocabulary import ReferenceUse

_USE_NAMES = {ReferenceUse.GOLD: "gold", ReferenceUse.EXAMPLE: "an example"}
_RESETS = "gallery-reference-starts"


def reset() -> None:
    """Reset the form after a ruling beside it, which a strength left in a box would undo."""
    st.session_state[_RESETS] = st.session_state.get(_RESETS, 0) + 1


def show(project: Project, admin: User, found: Timeline) -> None:
    image_id, reference = found.image.id, found.reference
    title = (
        f"This image is {_USE_NAMES[reference.use]}" if reference else "Make it gold or an example"
    )
    refused: list[Callable[..., str]] = []

    def load() -> dict[str, Any]:
        return _values(timeline.view(project, admin, image_id))

    def save(edits: dict[str, Any]) -> str:
        saving = partial(_save, project, admin, image_id, load() | edits)
        try:
            return saving()
        except WouldWithdrawError:
            refused.append(saving)
            raise FivefoldError("It has not been saved.") from None

    with st.expander(title, expanded=reference is not None):
        st.caption(
            "Gold is mixed unannounced into raters' work, and a few are offered as practice. "
            "Examples are shown in the raters' guide."
        )
        name = f"gallery-reference-{image_id}-{st.session_state.get(_RESETS, 0)}"
        form = StoredForm(name, load, stored=_values(found))
        with st.form(name, border=False, enter_to_submit=False):
            _fields(form, found)
            form.submit("Save", save)
        if reference and st.button(f"Stop using it as {_USE_NAMES[reference.use]}"):
            gold_and_examples.remove_reference(project, admin, image_id)
            widgets.finish_action(
                f"The image is no longer {_USE_NAMES[reference.use]}. Its labels stay decided."
            )
    for saving in refused:
        withdrawal.apply_ruling(saving)


def _fields(form: StoredForm, found: Timeline) -> None:
    def use(start: ReferenceUse, key: str) -> ReferenceUse:
        uses, name = list(ReferenceUse), STATES.__getitem__
        return st.radio("Use it as", uses, uses.index(start), name, key, horizontal=True)

    form.field("use", "Its use", use)
    st.caption("Your strengths, from 0 to 1. They also decide the labels: yes from 0.5 up.")
    with st.container(gap="xsmall"):
        for place, each in enumerate(found.attributes, start=1):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.text(each.attribute.name, width="stretch")
                form.number(
                    str(each.attribute.id),
                    f"Strength of attribute {place}",
                    0.0,
                    1.0,
                    title=each.attribute.name,
                    placeholder="0 to 1",
                    label_visibility="collapsed",
                    width=150,
                )
    limit = gold_and_examples.MAX_NOTE_LENGTH
    form.text("note", "Note for raters (optional)", st.text_area, max_chars=limit, height=80)


def _values(found: Timeline) -> dict[str, Any]:
    """The form's stored values. A strength goes by its attribute's id, and may be None."""
    reference = found.reference
    strengths = {str(each.attribute.id): each.suggested_strength for each in found.attributes}
    use, note = (reference.use, reference.note) if reference else (ReferenceUse.GOLD, "")
    return strengths | {"use": use, "note": note}


def _save(
    project: Project, admin: User, image_id: int, values: dict[str, Any], **withdrawal_option: bool
) -> str:
    given = {
        int(field): value
        for field, value in values.items()
        if field.isdigit() and value is not None
    }
    gold_and_examples.set_reference(
        project, admin, image_id, values["use"], given, values["note"], **withdrawal_option
    )
    return f"The image is now {_USE_NAMES[values['use']]}."
