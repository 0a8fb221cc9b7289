"""What the stages of the Finish page share."""

from collections.abc import Callable

import streamlit as st

from annotator.base.progress import Progress
from annotator.crowd.people import stand_in
from annotator.project import Project
from annotator.web import widgets


def run_with_progress(task: Callable[[Progress], None], outcome: str) -> None:
    """Run a task with a progress bar. If the admin leaves, the worker completes its labels."""
    bar = st.empty()

    def show_progress(step: str, done: int, total: int, /) -> None:
        with bar:
            widgets.progress(step, done, total)

    with widgets.showing_errors():
        task(show_progress)
        widgets.finish_action(outcome)


def stand_in_toggle(project: Project) -> None:
    """Let the demo's visitor hand their share of the rating to a simulated rater."""
    key = "finish-stand-in"
    st.session_state[key] = stand_in.find(project) is not None  # another tab may have changed it
    st.toggle(
        "Let a simulated rater do my share",
        key=key,
        on_change=lambda: stand_in.set_at_work(project, st.session_state[key]),
    )
