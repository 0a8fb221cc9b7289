"""The set-up page, on which a new project gets its attributes and its number of raters."""

import re

import streamlit as st

from annotator.crowd.admin import configure
from annotator.project import Project
from annotator.project.attributes import DEFAULT_ATTRIBUTES
from annotator.project.settings import DEFAULTS, limits_of
from annotator.web import widgets
from db.tables import User

_RATERS = "Raters per image"


def show(project: Project, _admin: User) -> None:
    with st.container(width=620):
        st.title("Set up your project")
        alone = st.radio(
            "Who will rate the images?",
            [False, True],
            format_func=lambda alone: "Only me" if alone else "A team",
            captions=[
                "Several people rate each image, and discuss it when they disagree.",
                "One rating settles an image.",
            ],
        )
        team = "" if alone else st.text_input(_RATERS, str(DEFAULTS["raters"]), width=160)
        typed = st.text_area("Attributes, one per line", "\n".join(DEFAULT_ATTRIBUTES), height=170)
        st.caption("Raters give each one a strength from 0 to 1. A mean of 0.5 or more is a label.")
        if st.button("Create the project", type="primary"):
            with widgets.showing_errors():
                names = [name for name in re.split(r"[\n,]", typed) if name.strip()]
                _, most = limits_of("raters")
                raters = 1 if alone else widgets.checked_number(_RATERS, team, 2, int(most))
                configure.set_up(project, names, raters)
                st.rerun()


def show_waiting(_project: Project, _rater: User) -> None:
    st.info("The admin is still setting up this project. Come back a little later.")
