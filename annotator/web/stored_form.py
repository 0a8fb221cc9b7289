"""A form whose fields start from stored values, which others may change while it is open.

    form = StoredForm("card", lambda: project.settings().model_dump())
    with st.form("card"):
        form.text("title", "Title")
        form.submit("Save", lambda edits: configure.change_settings(project, **edits))

A save stores only the fields that were edited. If one of those was also changed elsewhere, nothing
is stored until the admin has seen both values and chosen one.
"""

import hashlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import streamlit as st
from streamlit.runtime.state import get_session_state
from streamlit.runtime.state.common import user_key_from_element_id

from annotator.base.errors import FivefoldError
from annotator.web import widgets

Values = Mapping[str, Any]  # by the name of the field


@dataclass
class _TabState:
    """What one browser tab remembers of the form between runs. All is by the field's name."""

    keys: dict[str, str] = field(default_factory=dict)  # of the widgets
    starts: dict[str, Any] = field(default_factory=dict)  # a value that differs is an edit
    clashes: dict[str, Any] = field(default_factory=dict)  # newer values, shown to the admin
    outcome: str = ""


class StoredForm:
    """Draws fields that start from stored values, and saves those that were edited."""

    def __init__(
        self,
        name: str,
        load: Callable[[], Values],
        *,
        stored: Values | None = None,
        in_form: bool = True,
    ) -> None:
        """
        Args:
            load: Reads the stored values. A save calls it, to find what others have changed.
            stored: The stored values, if this run of the page has read them already.
            in_form: False outside `st.form`, where fields that were not edited follow the store.
        """
        self._name, self._load, self._in_form = name, load, in_form
        self._stored = load() if stored is None else stored
        self._keys_left_over = [] if f"form-{name}" in st.session_state else _keys_in_the_browser()
        self._tab: _TabState = st.session_state.setdefault(f"form-{name}", _TabState())
        self._titles: dict[str, str] = {}
        self._entered: dict[str, Any] = {}
        self._faults: list[FivefoldError] = []

    def field(self, name: str, title: str, draw: Callable[[Any, str], Any]) -> Any:
        """Draw any widget with `draw(value, key)`. Messages call it `title`, in plain text."""
        tab, stored = self._tab, self._stored[name]
        drawn_before = name in tab.keys and tab.keys[name] in st.session_state
        if not drawn_before or self._follows_the_store(name):
            tab.keys[name], tab.starts[name] = self._key(name, stored), stored
            tab.clashes.pop(name, None)
        self._titles[name] = title
        for key in self._keys_left_over:
            if key.rpartition("-")[0] == f"{self._name}-{name}" and key != tab.keys[name]:
                return self._resume(name, key, draw)
        self._entered[name] = draw(tab.starts[name], tab.keys[name])
        return self._entered[name]

    def text(
        self,
        name: str,
        label: str,
        widget: Callable[..., str] = st.text_input,
        *,
        title: str = "",
        **options: Any,
    ) -> None:
        """Draw a text field. Spaces around the text are dropped."""

        def draw(start: str | None, key: str) -> str | None:
            typed = widget(label, start or "", key=key, **options)
            return start if typed == (start or "") else typed.strip()

        self.field(name, title or label, draw)

    def number(
        self, name: str, label: str, low: float, high: float, *, title: str = "", **options: Any
    ) -> None:
        """Draw a field for a number: a whole one, if `low` is an int. None starts empty."""

        def draw(start: float | None, key: str) -> float | None:
            shown = "" if start is None else str(start)
            if (typed := st.text_input(label, shown, key=key, **options)) != shown:
                try:
                    return widgets.checked_number(title or label, typed, low, high)
                except FivefoldError as fault:
                    self._faults.append(fault)
            return start

        self.field(name, title or label, draw)

    def checkbox(self, name: str, label: str) -> bool:
        return bool(self.field(name, label, lambda start, key: st.checkbox(label, start, key=key)))

    def choice(self, name: str, label: str, captions: Mapping[str, str]) -> None:
        """Draw radio buttons for the keys of `captions`."""
        options, texts = list(captions), list(captions.values())

        def draw(start: str, key: str) -> str:
            return st.radio(label, options, options.index(start), captions=texts, key=key)

        self.field(name, label, draw)

    def submit(
        self,
        label: str,
        save: Callable[[dict[str, Any]], str | None],
        *,
        working: str = "Saving…",
        **options: Any,
    ) -> None:
        """Draw the button and what came of the last click, or else a clash and its two choices.

        Args:
            save: Stores the edits, which may be none, and may return what to tell the admin.
                It must not call Streamlit, which can end the run at any call.
            options: For the button.
        """
        tab = self._tab
        button: Callable[..., bool] = st.form_submit_button if self._in_form else st.button
        outcome, tab.outcome = tab.outcome, ""
        clicked = mine = theirs = False
        # Where the button was, or beside it, an answer is in view at the foot of a long form.
        with st.container():
            if tab.clashes:
                widgets.notice("error", self._describe_clashes())
            with st.container(horizontal=True, vertical_alignment="center"):
                if tab.clashes:
                    # Enter in a field presses the first button, and so must choose neither.
                    button(label, key=f"{self._name}-submit", disabled=True)
                    mine = button("Save mine", key=f"{self._name}-mine")
                    theirs = button("Keep the other", key=f"{self._name}-theirs")
                else:
                    options = {"type": "primary"} | options
                    clicked = button(label, key=f"{self._name}-submit", **options)
                answer = st.container(width="content")
        with answer, widgets.showing_errors():
            if clicked or mine or theirs:
                with st.spinner(working), _save_lock(self._name):
                    self._save(save, mine=mine, theirs=theirs)
                if not tab.clashes:  # start again from what is stored
                    st.session_state[f"form-{self._name}"] = _TabState(outcome=tab.outcome)
                st.rerun()
            if outcome:
                widgets.notice("good", outcome)

    def _key(self, name: str, start: object) -> str:
        """A widget's key. It encodes the starting value, so that this outlasts the session."""
        return f"{self._name}-{name}-{hashlib.sha256(repr(start).encode()).hexdigest()[:12]}"

    def _resume(self, name: str, key: str, draw: Callable[[Any, str], Any]) -> Any:
        """Take over a widget of an ended session, whose stored value has changed since."""
        tab, stored = self._tab, self._stored[name]
        tab.keys[name] = key
        value = self._entered[name] = draw(stored, key)
        if key in (self._key(name, value), self._key(name, value or None)):  # it was not edited
            tab.starts[name] = value
        elif value != stored:
            tab.clashes[name] = stored
        return value

    def _follows_the_store(self, name: str) -> bool:
        """Whether a field is unedited, and may show a newer stored value.

        Inside `st.form` it never may: the browser can hold an edit that it has not sent yet.
        """
        tab = self._tab
        return not self._in_form and st.session_state[tab.keys[name]] == tab.starts[name]

    def _save(
        self, save: Callable[[dict[str, Any]], str | None], *, mine: bool, theirs: bool
    ) -> None:
        if self._faults:
            raise FivefoldError("\n".join([*map(str, self._faults), "Nothing was saved."]))
        tab, stored = self._tab, self._load()
        edits = {name: value for name, value in self._entered.items() if value != tab.starts[name]}
        if theirs:
            edits = {name: value for name, value in edits.items() if name not in tab.clashes}
        seen = tab.starts | tab.clashes if mine else tab.starts
        tab.clashes = {
            name: stored[name]
            for name, value in edits.items()
            if stored[name] not in (seen[name], value)
        }
        if not tab.clashes:
            tab.outcome = save(dict(edits)) or (
                "Saved." if edits else "There was no change to save."
            )
            tab.starts.update(self._entered)

    def _describe_clashes(self) -> str:
        lines = ["Nothing has been saved yet. Another tab or admin has changed what you edited:"]
        for name, title in self._titles.items():
            if name in self._tab.clashes:
                lines.append(f"{title} is now {_in_words(self._tab.clashes[name])}.")
        return "\n".join(
            [*lines, "Choose which to keep. Either button also saves your other edits."]
        )


def _keys_in_the_browser() -> list[str]:
    """The keys of the widgets whose values came with this run.

    A page outlives its session when the server restarts, or a laptop sleeps for some minutes.
    `st.session_state` then knows no key until its widget is drawn.
    """
    states = get_session_state().get_widget_states()
    return [key for state in states if (key := user_key_from_element_id(state.id))]


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "empty" if value in (None, "") else f'"{value}"'


@cache
def _save_lock(_form: str) -> threading.Lock:
    """The form's lock, which is held from the check for clashes to the end of the save."""
    return threading.Lock()
