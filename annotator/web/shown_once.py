"""Secret links, which are not stored, and so exist only in the browser tab that made them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import streamlit as st


@dataclass
class NewLinks:
    """The secret links that one browser tab has made, by name."""

    by_name: dict[str, str] = field(default_factory=dict)
    # How many times links were added. With this in its key, a form is empty again after each
    # time, and a repeated click on its button does nothing.
    batches: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)

    def add(self, links: dict[str, str]) -> None:
        """Keep links that were just made. Call it at once: any Streamlit call can end the run."""
        self.by_name |= links
        self.batches += 1


@contextmanager
def new_links(kind: str) -> Iterator[NewLinks]:
    """This tab's links of one kind. Draw their form, make them and show them inside the block.

    Another click starts a new run of the page while the first is still making its links. The new
    run waits here, so that it shows them.
    """
    links: NewLinks = st.session_state.setdefault(f"new-links-{kind}", NewLinks())
    with links.lock:
        yield links
