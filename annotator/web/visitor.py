"""Finding the user who is looking at a Streamlit page."""

import streamlit as st

from annotator.crowd.people import accounts
from annotator.web.served import cookie_name, served_project
from db.tables import User


def current_user() -> User | None:
    """The signed-in user, looked up on every run: an open websocket outlives a revoked link."""
    return accounts.signed_in(served_project(), st.context.cookies.get(cookie_name()))
