"""The part of the overview where an admin deals with stuck and unusable images."""

import pandas as pd
import streamlit as st

from annotator.catalogue import names_of
from annotator.crowd import decisions, stuck
from annotator.project import Project
from annotator.text import counted
from annotator.web import widgets
from db.tables import Image, User


def show(project: Project, admin: User) -> None:
    if items := stuck.stuck_images(project):
        st.header("Stuck images")
        st.write(
            "Too few people are left to finish these. Invite more raters, rate them yourself, "
            "or tick some and choose below."
        )
        chosen = _choose(project, {item.image: item.why for item in items}, "stuck")
        rated = [image.id for image in chosen if image.raters]
        with st.container(horizontal=True):
            if st.button("Settle with the ratings they have", disabled=not rated):
                settled = decisions.settle(project, admin, rated)
                rest = (
                    " The rest lack any rating for some attribute." if settled < len(chosen) else ""
                )
                widgets.done(f"Settled {counted(settled, 'image')}.{rest}")
            if st.button("Set aside as unusable", disabled=not chosen):
                decisions.set_aside(project, admin, [image.id for image in chosen])
                widgets.done(f"Set aside {counted(len(chosen), 'image')}.")

    if doubtful := stuck.doubtful_images(project):
        st.header("Unusable images")
        st.write(
            "An image is set aside when two raters report it, or you say so. "
            "It then stays out of the queue, the training and the dataset."
        )
        chosen = _choose(project, {item.image: item.why for item in doubtful}, "unusable")
        ids = [image.id for image in chosen]
        with st.container(horizontal=True):
            if st.button("Keep in use", disabled=not chosen):
                decisions.restore(project, admin, ids)
                widgets.done(f"Kept {counted(len(ids), 'image')} in use.")
            if st.button("Set aside", disabled=not chosen):
                decisions.set_aside(project, admin, ids)
                widgets.done(f"Set aside {counted(len(ids), 'image')}.")


def _choose(project: Project, why: dict[Image, str], name: str) -> list[Image]:
    images = list(why)
    ids = tuple(image.id for image in images)
    files = names_of(project, ids)
    table = pd.DataFrame(
        {"Image": f"/thumbnails/{image.sha256}", "File": files[image.id], "Why": why[image]}
        for image in images
    )
    ticked = st.dataframe(
        table,
        hide_index=True,
        row_height=56,
        column_config={"Image": st.column_config.ImageColumn(width=90)},
        on_select="rerun",
        selection_mode="multi-row",
        key=f"{name}-{hash(ids)}",  # ticks are row numbers, which mean nothing in another list
    )
    return [images[row] for row in ticked["selection"]["rows"]]
