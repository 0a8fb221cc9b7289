"""One image in full: its labels, which the admin can rule on, its ratings and its history."""

import re
from functools import partial
from html import escape

import streamlit as st

from annotator.base.text import counted
from annotator.crowd.admin import decisions, timeline
from annotator.crowd.admin.timeline import AttributeState, RaterStrengths, Timeline
from annotator.project import Project
from annotator.project.catalogue import NO_SUCH_IMAGE
from annotator.web import widgets
from annotator.web.pages import withdrawal
from annotator.web.pages.gallery import reference_form
from annotator.web.pages.wording import ATTRIBUTE_STATUSES, REASONS, SOURCES, STATES, format_time
from db.tables import User
from db.vocabulary import DISPUTED, ImageState

_ID = re.compile(r"[0-9]{1,9}")  # more digits would overflow the database's integer


def show(project: Project, admin: User, image_id: str) -> None:
    with st.container(key="gallery-back"):
        st.page_link(widgets.page_at("gallery"), label="← Back to the gallery")
    if not _ID.fullmatch(image_id):
        widgets.notice("error", NO_SUCH_IMAGE)
        return
    with widgets.showing_errors():
        _image(project, admin, timeline.view(project, admin, int(image_id)))


def _image(project: Project, admin: User, found: Timeline) -> None:
    image = found.image
    left, right = st.columns([6, 5], gap="medium")
    with left:
        st.html(
            f'<div class="ff-large"><img src="/images/{image.sha256}" alt="">'
            f"<h1>{escape(found.files[0])}</h1>{_facts(found)}</div>"
        )
        if image.state is ImageState.UNUSABLE:
            if st.button("Restore"):
                decisions.restore(project, admin, [image.id])
                widgets.finish_action("The image is back in use.")
        elif st.button("Set aside as unusable"):
            withdrawal.apply_ruling(
                partial(decisions.set_aside, project, admin, [image.id]),
                "Set aside. It stays out of the queue, the training and the dataset.",
            )
    with right:
        if found.why_open_again:
            widgets.notice("warning", found.why_open_again)
        with st.container(gap=None):
            for each in found.attributes:
                _attribute(project, admin, image.id, each)
        st.caption(
            "Yes and No decide the label, whatever the raters say. "
            "Reopen takes that back, and returns the attribute to them."
        )
        reference_form.show(project, admin, found)

    if found.raters:
        st.header("Ratings")
        _ratings(found)
    st.header("History")
    if found.entries:
        _history(found)
    else:
        st.write("Nothing has happened to this image yet.")


def _facts(found: Timeline) -> str:
    image = found.image
    facts = {
        "State": STATES[image.state],
        "Used as": found.reference and STATES[found.reference.use],
        "Split": image.split if image.drawn else "Not drawn yet",
        "Group": image.group,
        "Round" if image.asked is None else "Last round": image.round,
        "Reason": image.reason and REASONS[image.reason],
        "Pixels": f"{image.width} × {image.height}",
        "Also named": ", ".join(found.files[1:]),
    }
    known = (
        f"<div><dt>{term}</dt><dd>{escape(str(value))}</dd></div>"
        for term, value in facts.items()
        if value
    )
    return f"<dl>{''.join(known)}</dl>"


def _attribute(project: Project, admin: User, image_id: int, each: AttributeState) -> None:
    attribute, key = each.attribute, f"{image_id}-{each.attribute.id}"
    row = st.container(
        horizontal=True, vertical_alignment="center", gap="xsmall", key=f"gallery-attribute-{key}"
    )
    row.html(
        f'<p class="ff-verdict"><strong>{escape(attribute.name)}</strong>{_label_html(each)}</p>'
    )
    for label, word in ((True, "Yes"), (False, "No")):
        if row.button(word, key=f"gallery-{word}-{key}", on_click=reference_form.reset):
            withdrawal.apply_ruling(
                partial(decisions.decide, project, admin, image_id, {attribute.id: label}),
                f"Decided {attribute.name}: {word.lower()}.",
            )
    if row.button(
        "Reopen",
        key=f"gallery-reopen-{key}",
        disabled=not each.can_reopen,
        on_click=reference_form.reset,
    ):
        withdrawal.apply_ruling(
            partial(decisions.reopen, project, admin, [image_id], [attribute.id]),
            f"Reopened {attribute.name}.",
        )


def _label_html(each: AttributeState) -> str:
    cell = each.consensus
    if cell is None:
        return f"<small>{'Not asked of this image' if each.waived else 'Not rated'}</small>"
    chip = ""
    if cell.label is not None:
        chip = '<b class="ff-yes">yes</b>' if cell.label else "<b>no</b>"
    elif cell.standing in DISPUTED:
        chip = '<b class="ff-doubt">?</b>'
    if each.by_model:
        chip += '<b class="ff-model">model</b>'
    words = SOURCES[cell.source] if cell.source else ATTRIBUTE_STATUSES[cell.standing]
    figures = [
        cell.strength is not None
        and f"{'predicted ' if each.by_model else ''}strength {cell.strength:.3f}",
        cell.variance is not None and f"variance {cell.variance:.3f}",
    ]
    raters = f" · {counted(cell.raters, 'rater')}" if cell.raters else ""
    return f"{chip}<small>{words}{raters}<br>{' · '.join(text for text in figures if text)}</small>"


def _ratings(found: Timeline) -> None:
    attributes = [each.attribute for each in found.attributes]
    head = "".join(f'<th scope="col">{escape(attribute.name)}</th>' for attribute in attributes)
    rows = "".join(
        f'<tr class="{"ff-excluded" if own.rater.excluded else ""}">'
        f'<th scope="row">{_person(own.rater)}</th>'
        f"{''.join(f'<td>{_strengths(own, attribute.id)}</td>' for attribute in attributes)}</tr>"
        for own in found.raters
    )
    st.html(
        '<div class="ff-ratings" role="region" aria-label="Ratings" tabindex="0"><table>'
        f'<tr><th scope="col">Rater</th>{head}</tr>{rows}</table></div>'
    )
    if any(own.revised for own in found.raters):
        st.caption("An arrow leads from the blind strength to the one after discussion.")


def _strengths(own: RaterStrengths, attribute_id: int) -> str:
    stages = (own.blind, own.revised)
    return " → ".join(f"{each[attribute_id]:g}" for each in stages if attribute_id in each) or "–"


def _history(found: Timeline) -> None:
    items = "".join(
        f"<li><time>{format_time(entry.at) if entry.at else 'Time unknown'}</time>"
        f"<p>{f'<strong>{_person(entry.who)}</strong> ' if entry.who else ''}"
        f"{escape(entry.text)}</p></li>"
        for entry in found.entries
    )
    st.html(f'<ol class="ff-history">{items}</ol>')


def _person(user: User) -> str:
    marks = {"simulated": user.simulated, "excluded": user.excluded}
    return escape(user.name) + "".join(f" ({mark})" for mark, holds in marks.items() if holds)
