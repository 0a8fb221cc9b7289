"""Widgets that pages share.

Streamlit reads nearly every string as Markdown, links and images included. So whatever a user
typed or named goes through this module, `st.text`, `st.code` or `st.dataframe`, and nothing else.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from html import escape
from typing import Literal, TypeVar

import streamlit as st
from sqlalchemy.exc import OperationalError
from streamlit.navigation.page import StreamlitPage

from annotator.base import full_disk
from annotator.base.errors import FivefoldError
from annotator.jobs import ledger
from annotator.project import Project
from annotator.web.messages import DATABASE_DOWN, quote_commands
from db.tables import Image, Job
from db.vocabulary import JobState

Tone = Literal["info", "good", "warning", "error"]
Number = TypeVar("Number", int, float)


def notice(tone: Tone, text: str) -> None:
    """Show plain text in a coloured box."""
    role = "alert" if tone == "error" else "status"
    st.html(f'<p class="ff-notice ff-{tone}" role="{role}">{escape(quote_commands(text))}</p>')


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a `FivefoldError` or a full disk as a notice, and go on with the page."""
    try:
        with full_disk.explained():
            yield
    except FivefoldError as error:
        notice("error", str(error))


def explain(error: Exception) -> bool:
    """Show an error that no page has caught, in place of Streamlit's own message.

    Streamlit has logged its traceback by now. The error's own words can name hosts and files.
    """
    try:
        with showing_errors():
            raise error
    except OperationalError:
        notice("error", DATABASE_DOWN)
    except Exception:
        # Tests and benchmarks look for a broken page by Streamlit's test id.
        st.html(
            '<p class="ff-notice ff-error" role="alert" data-testid="stException">'
            "Something went wrong on this page. Reload it, and check whether your last change "
            "was saved. The server's output has the details.</p>"
        )
    return True


def finish_action(text: str) -> None:
    """End an action: redraw the page, on which `confirmation` then shows `text`."""
    st.session_state["confirmation"] = text
    st.rerun()


def confirmation() -> None:
    """Show the text that the last action gave to `finish_action`, once."""
    # Always there, so that what follows keeps its place and its state.
    with st.container(key="confirmation"):
        if text := st.session_state.pop("confirmation", None):
            notice("good", text)


def checked_number(label: str, typed: str, low: Number, high: Number) -> Number:
    """The number that was typed into a text field; a whole one, if `low` is an int.

    `st.number_input` will not do. It turns 2.5 into 2, and hands on its earlier value if it is
    emptied or, outside a form, if the new one is out of range.
    """
    with suppress(ValueError):
        if low <= (number := type(low)(typed)) <= high:
            return number
    wanted = f"a {'whole ' * isinstance(low, int)}number from {low:.12g} to {high:.12g}"
    if not typed.strip():
        raise FivefoldError(f'"{label}" is empty. It must be {wanted}.')
    raise FivefoldError(f'"{label}" must be {wanted}, not "{typed.strip()}".')


def thumbnails(items: Iterable[tuple[Image, str, str]]) -> None:
    """Show a grid of images, each with a name and a note."""
    figures = "".join(
        f'<figure><img src="/thumbnails/{image.sha256}" alt="" loading="lazy">'
        f'<figcaption><span title="{escape(name)}">{escape(name)}</span>{escape(note)}</figcaption>'
        "</figure>"
        for image, name, note in items
    )
    st.html(f'<div class="ff-grid">{figures}</div>')


def stacked_bar(parts: Mapping[str, int]) -> None:
    """Show one bar that is split among up to six parts, with a legend."""
    numbered = list(enumerate(parts.items()))
    bar = "".join(f'<i class="ff-part{n}" style="flex:{v}"></i>' for n, (_, v) in numbered if v)
    legend = "".join(
        f'<li><i class="ff-part{n}"></i>{count:,} {escape(name)}</li>'
        for n, (name, count) in numbered
    )
    st.html(f'<div class="ff-shares"><div>{bar}</div><ul>{legend}</ul></div>')


def job_progress(project: Project, job: Job) -> None:
    if job.state is JobState.QUEUED and (unattended := ledger.no_worker_notice(project)):
        notice("warning", unattended)
    elif job.state is JobState.QUEUED:
        progress("Waiting to start", 0, 0)
    else:
        progress(job.step or "Starting", job.done, job.total)


def progress(step: str, done: int, total: int) -> None:
    if total:
        st.progress(min(1, done / total), f"{step}: {done:,} of {total:,}")
    else:
        st.progress(0, f"{step}…")


def tick_box(label: str, key: str, image_id: int, ticked: set[int], *, bare: bool = False) -> None:
    """Draw a checkbox that adds the image to `ticked`, or takes it out."""

    def note() -> None:
        (ticked.add if st.session_state[key] else ticked.discard)(image_id)

    st.session_state[key] = image_id in ticked
    st.checkbox(label, key=key, on_change=note, label_visibility="collapsed" if bare else "visible")


def remember_pages(pages: Mapping[str, StreamlitPage]) -> None:
    """Store the user's pages by address, for `page_at` and `page_button`."""
    st.session_state["pages"] = pages


def page_at(path: str) -> StreamlitPage:
    page: StreamlitPage = st.session_state["pages"][path]
    return page


def page_button(path: str, label: str, *, primary: bool = False, width: int | None = None) -> None:
    if st.button(label, type="primary" if primary else "secondary", width=width or "content"):
        st.switch_page(page_at(path))
