"""The tab of the Settings page on which attributes are renamed, added and retired."""

from functools import partial

import streamlit as st

from annotator.base.text import counted
from annotator.crowd.admin import configure
from annotator.project import Project
from annotator.project.attributes import MAX_DESCRIPTION_LENGTH
from annotator.web import widgets
from annotator.web.pages.wording import JUDGING
from annotator.web.stored_form import StoredForm
from db.tables import Attribute


def show(project: Project) -> None:
    in_use = project.attributes()
    _edit(project, in_use)
    with st.container():  # always there, so that what follows keeps its place
        for attribute in in_use:
            _offer_reopening(project, attribute)
        if warning := configure.audit_warning(project):
            widgets.notice("warning", warning)
    left, right = st.columns(2, gap="large")
    with left:
        _add(project)
    with right:
        _retire(project)


def _offer_reopening(project: Project, attribute: Attribute) -> None:
    if not (count := configure.images_without(project, attribute.id)):
        return
    images = counted(count, "image")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(
            f'"{attribute.name}" is missing on {images} rated before it came. '
            "Reopened, they leave the dataset until it is rated.",
            width="stretch",
        )
        with st.popover("Reopen them for it alone", key=f"reopen-{attribute.id}"):
            st.write(
                f"This reopens {images}, each for all the raters that an image needs. "
                "It cannot be undone, except by retiring the attribute."
            )
            sure = st.button(f"Yes, reopen {images}", type="primary", key=f"sure-{attribute.id}")
    if sure:
        with widgets.showing_errors(), st.spinner("Reopening…"):
            configure.reopen_for(project, attribute.id)
            widgets.finish_action(f'Raters will be asked about "{attribute.name}" on {images}.')


def _edit(project: Project, attributes: list[Attribute]) -> None:
    st.write(
        "Raters see the descriptions in the guide. Ratings follow a change of name. The model "
        "takes a hint from each name, or from a prompt if the name says little."
    )
    form = StoredForm("attribute", partial(_texts, project))
    with st.form("attributes", border=False):
        for place, attribute in enumerate(attributes, 1):
            left, middle, right = st.columns([2, 5, 3])
            form.text(
                f"name-{attribute.id}",
                f"Attribute {place}",
                left.text_input,
                title=f"The name of attribute {place}",
            )
            form.text(
                f"description-{attribute.id}",
                "Description",
                middle.text_input,
                title=f"The description of attribute {place}",
                max_chars=MAX_DESCRIPTION_LENGTH,
            )
            form.text(
                f"prompt-{attribute.id}",
                "Prompt for the model",
                right.text_input,
                title=f"The prompt of attribute {place}",
                max_chars=configure.MAX_PROMPT_LENGTH,
                placeholder="Optional, in English",
            )
        form.submit("Save", partial(_save, project))


def _texts(project: Project) -> dict[str, str]:
    return {
        f"{part}-{attribute.id}": getattr(attribute, part)
        for attribute in project.attributes(retired_too=True)
        for part in ("name", "description", "prompt")
    }


def _save(project: Project, edits: dict[str, str]) -> None:
    texts = _texts(project) | edits
    ids = {int(name.partition("-")[2]) for name in edits}
    configure.edit_attributes(
        project,
        {
            attribute_id: (texts[f"name-{attribute_id}"], texts[f"description-{attribute_id}"])
            for attribute_id in ids
        },
    )
    configure.set_prompts(
        project, {attribute_id: texts[f"prompt-{attribute_id}"] for attribute_id in ids}
    )


def _add(project: Project) -> None:
    st.header("Add one")
    st.write("On images that are already rated it is missing, never 0, until you reopen them.")
    with st.form("add-attribute", clear_on_submit=True, border=False):
        name = st.text_input("Name of the new attribute")
        if st.form_submit_button("Add"):
            with widgets.showing_errors(), st.spinner(JUDGING):
                widgets.finish_action(f'Added "{configure.add_attribute(project, name).name}".')


def _retire(project: Project) -> None:
    st.header("Retire one")
    st.write("It leaves the desk and the exports. Its ratings are kept, so it can come back.")
    attributes = {attribute.id: attribute for attribute in project.attributes(retired_too=True)}
    names = {
        attribute_id: a.name + (" (retired)" if a.retired else "")
        for attribute_id, a in attributes.items()
    }
    attribute_id = st.selectbox("Attribute to retire or bring back", names, None, names.__getitem__)
    chosen = attributes.get(attribute_id or 0)
    returns = chosen is not None and chosen.retired
    if st.button("Bring back" if returns else "Retire", disabled=not chosen) and chosen:
        with widgets.showing_errors(), st.spinner(JUDGING):
            configure.set_retired(project, chosen.id, not returns)
            widgets.finish_action(f'"{chosen.name}" is {"back" if returns else "retired"}.')
