"""Who is looking at a page."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import streamlit as st

from annotator.crowd import accounts, permissions
from annotator.web.served import cookie_name, served_project
from db.tables import User

REFRESH_SECONDS = 2

P = ParamSpec("P")


def current_user() -> User | None:
    """Looked up on every run, since an open websocket would outlive a revoked link."""
    return accounts.signed_in(served_project(), st.context.cookies.get(cookie_name()))


def live(draw: Callable[P, None]) -> Callable[P, None]:
    """Make a part of an admin's page redraw itself, for as long as they are an admin."""

    @st.fragment(run_every=REFRESH_SECONDS)
    @wraps(draw)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        user = current_user()
        if user is None or not permissions.is_admin(user):
            st.rerun()
        draw(*args, **kwargs)

    return guarded
