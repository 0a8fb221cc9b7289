"""Ticking images in the gallery, and ruling on all that are ticked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import streamlit as st

from annotator.base.text import counted
from annotator.crowd.admin import decisions, gallery
from annotator.project import Project
from annotator.web import widgets
from annotator.web.pages import withdrawal
from annotator.web.pages.wording import describe_change
from db.tables import User


@dataclass(frozen=True)
class _Action:
    name: str
    outcome: str  # goes before "3 images."
    run: Callable[..., int]  # one of `decisions`, which lacks only the images


def ticks() -> set[int]:
    """The ids of the ticked images, on whichever page they are."""
    ticked: set[int] = st.session_state.setdefault("gallery-ticks", set())
    return ticked


def tick_box(image_id: int) -> None:
    widgets.tick_box(
        f"Tick image {image_id}", f"gallery-tick-{image_id}", image_id, ticks(), bare=True
    )


def tick_buttons(project: Project, admin: User, search: gallery.Search, page: gallery.Page) -> None:
    if page.tiles and st.button("Tick this page", type="tertiary"):
        ticks().update(tile.image.id for tile in page.tiles)
    if page.pages > 1 and st.button("Tick all matches", type="tertiary"):
        ticks().update(gallery.matching_ids(project, admin, search))


def actions(project: Project, admin: User, page: gallery.Page) -> None:
    """Draw the bar of actions, which stays in view for as long as something is ticked."""
    if not (ticked := ticks()):
        return
    images = counted(len(ticked), "image")
    elsewhere = ticked.difference(tile.image.id for tile in page.tiles)
    offered = {action.name: action for action in _offered(project, admin)}
    with st.container(horizontal=True, vertical_alignment="center", key="gallery-actions"):
        st.markdown(f"**{images} ticked**", width="content")
        name = st.selectbox(
            "Action",
            list(offered),
            index=None,
            placeholder="Choose what to do",
            label_visibility="collapsed",
            width=290,
            key="gallery-action",
        )
        # The key withdraws a confirmation when the action or the images change.
        confirmed = not elsewhere or (
            name is not None
            and st.checkbox(
                f"Yes, also the {len(elsewhere):,} not on this page",
                key=f"gallery-sure-{hash((name, frozenset(ticked)))}",
            )
        )
        apply = st.button("Apply", type="primary", disabled=not (name and confirmed))
        st.button("Untick all", type="tertiary", on_click=ticked.clear)
        if apply and name and confirmed:
            withdrawal.apply_ruling(partial(_apply, offered[name], ticked))


def _apply(action: _Action, ticked: set[int], **withdrawal_option: bool) -> str:
    changed = action.run(sorted(ticked), **withdrawal_option)
    words = describe_change(action.outcome, changed, len(ticked))
    ticked.clear()
    return words


def _offered(project: Project, admin: User) -> Iterator[_Action]:
    attributes = project.attributes()
    by_the_mean = partial(decisions.decide_by_the_mean, project, admin)
    yield _Action("Decide disputes by the mean", "Decided the disputes of", by_the_mean)
    yield _Action(
        "Set aside as unusable", "Set aside", partial(decisions.set_aside, project, admin)
    )
    yield _Action("Restore", "Restored", partial(decisions.restore, project, admin))
    for attribute in attributes:
        decide = partial(decisions.decide_many, project, admin, attribute_id=attribute.id)
        for label, word in ((True, "yes"), (False, "no")):
            ruling = f"{attribute.name}: {word}"
            yield _Action(f"Decide {ruling}", f"Decided {ruling} for", partial(decide, label=label))
    for attribute in attributes:
        reopen = partial(decisions.reopen, project, admin, attribute_ids=[attribute.id])
        yield _Action(f"Reopen {attribute.name}", f"Reopened {attribute.name} for", reopen)
