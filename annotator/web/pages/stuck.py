"""The part of the overview where an admin deals with stuck and unusable images."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from annotator.crowd import decisions, stuck
from annotator.crowd.stuck import LISTED, Doubtful, Stuck
from annotator.project import Project
from annotator.text import counted
from annotator.web import widgets
from db.tables import Image, User


def show_stuck(project: Project, admin: User, items: list[Stuck]) -> None:
    st.header("Stuck images")
    st.write(
        "Too few people are left to finish these. Invite more raters, rate them yourself, "
        "or tick some and choose below."
    )
    chosen = _choose(items, "stuck")
    every = len(items) == LISTED and st.checkbox(
        f"Take every stuck image. Only the first {LISTED} are listed"
    )

    def taken() -> list[int]:
        return stuck.stuck_ids(project) if every else [image.id for image in chosen]

    with st.container(horizontal=True), widgets.showing_errors():
        any_rated = every or any(image.raters for image in chosen)
        if st.button("Settle with the ratings they have", disabled=not any_rated):
            with st.spinner("Settling…"):
                settled = decisions.settle(project, admin, ids := taken())
            rest = " The rest lack any rating for some attribute." if settled < len(ids) else ""
            widgets.done(f"Settled {counted(settled, 'image')}.{rest}")
        if st.button("Set aside as unusable", disabled=not (every or chosen)):
            with st.spinner("Setting aside…"):
                decisions.set_aside(project, admin, ids := taken())
            widgets.done(f"Set aside {counted(len(ids), 'image')}.")


def show_doubtful(project: Project, admin: User, items: list[Doubtful]) -> None:
    st.header("Unusable images")
    st.write(
        "An image is set aside when two raters report it, or you say so. "
        "It then stays out of the queue, the training and the dataset."
    )
    ids = [image.id for image in _choose(items, "unusable")]
    if len(items) == LISTED:
        st.caption(f"These are the first {LISTED}. The Gallery has all, under the state Unusable.")
    with st.container(horizontal=True), widgets.showing_errors():
        if st.button("Keep in use", disabled=not ids):
            decisions.restore(project, admin, ids)
            widgets.done(f"Kept {counted(len(ids), 'image')} in use.")
        if st.button("Set aside", disabled=not ids):
            decisions.set_aside(project, admin, ids)
            widgets.done(f"Set aside {counted(len(ids), 'image')}.")


def _choose(items: Sequence[Stuck | Doubtful], name: str) -> list[Image]:
    table = pd.DataFrame(
        {"Image": f"/thumbnails/{item.image.sha256}", "File": item.file, "Why": item.why}
        for item in items
    )
    ticked = st.dataframe(
        table,
        hide_index=True,
        row_height=56,
        column_config={"Image": st.column_config.ImageColumn(width=90)},
        on_select="rerun",
        selection_mode="multi-row",
        # Ticks are row numbers, which mean nothing in another list.
        key=f"{name}-{hash(tuple(item.image.id for item in items))}",
    )
    return [items[row].image for row in ticked["selection"]["rows"]]
