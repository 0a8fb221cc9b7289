"""The tab that shows sets of near-duplicates, and removes the ticked ones."""

import math
from html import escape

import streamlit as st

from annotator.base.text import counted
from annotator.intake.images import best_copies
from annotator.project import Project, catalogue
from annotator.web import widgets
from annotator.web.pages.imports import confirm
from db.tables import Image

_SETS_SHOWN = 6
_IMAGES_SHOWN = 12  # of a set


def show(project: Project) -> None:
    sets, _ = catalogue.count_near_duplicates(project)
    if not sets:
        st.write("No two images look the same. Identical files count as one image anyway.")
        return
    st.write(
        f"**{counted(sets, 'set')}** of images that look the same, the largest first. They can "
        "stay: a set is never split by the hold-out, and does not fill a round."
    )
    ticked = st.session_state.setdefault(f"alike-ticks-{confirm.removal_count()}", set())
    if ticked:  # after a removal in another tab, a ticked image may be the last of its set
        ticked &= best_copies.still_in_sets(project, ticked)
    grid, pages = st.container(key="alike-sets", horizontal=True), math.ceil(sets / _SETS_SHOWN)
    with st.container(horizontal_alignment="center"):
        page = st.pagination(pages, key=f"alike-page-of-{pages}") if pages > 1 else 1
    for members in catalogue.near_duplicate_sets(project, (page - 1) * _SETS_SHOWN, _SETS_SHOWN):
        leader, _ = members[0]
        best = best_copies.best_of_set(project, leader.id)
        members.sort(key=lambda member: member[0].id != best)
        with grid, st.container(border=True, horizontal=True, width="content"):
            for image, file in members[:_IMAGES_SHOWN]:
                _tile(image, file, ticked, is_best=image.id == best)
            if rest := len(members[_IMAGES_SHOWN:]):
                st.caption(f"and {rest:,} more", width="content")

    with st.container(horizontal=True):
        if st.button("Tick all but the best copy of every set"):
            ticked.clear()
            ticked.update(best_copies.lesser_copies(project))
            if not ticked:
                widgets.finish_action(
                    "Nothing was ticked: every other copy has people's work on it."
                )
            st.rerun()
        st.button("Untick all", type="tertiary", on_click=ticked.clear, disabled=not ticked)
    st.caption(
        "The best copy is the usable one with the most pixels. Another copy also stays unticked if "
        "people have rated or decided it, or it has an imported label that the best copy lacks."
    )
    if ticked:
        confirm.ask_and_remove(project, ticked)


def _tile(image: Image, file: str, ticked: set[int], *, is_best: bool) -> None:
    ratings = f" · {counted(image.ratings_given, 'rating')}" if image.ratings_given else ""
    with st.container(width=134, gap=None):
        st.html(
            f'<figure class="ff-alike"><img src="/thumbnails/{image.sha256}" alt="" loading="lazy">'
            f'<figcaption><span title="{escape(file)}"><bdi>{escape(file)}</bdi></span>'
            f"{image.width} × {image.height}{' · best' * is_best}{ratings}</figcaption></figure>"
        )
        widgets.tick_box("Remove", f"alike-tick-{image.id}", image.id, ticked)
