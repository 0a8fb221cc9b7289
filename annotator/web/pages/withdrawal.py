"""Carrying out an admin's ruling, after asking if it would withdraw the model's labels."""

from collections.abc import Callable

import streamlit as st

from annotator.crowd.transactions.withdrawal_guard import WouldWithdrawError
from annotator.web import widgets


def apply_ruling(ruling: Callable[..., object], outcome: str = "") -> None:
    """Call `ruling()`, or `ruling(may_withdraw=True)` once the admin has agreed to that.

    The page then says `outcome`, or else what the ruling returned.
    """
    with widgets.showing_errors():
        try:
            with st.spinner("Working…"):
                result = ruling()
        except WouldWithdrawError as warning:
            _ask(str(warning), ruling, outcome)
        else:
            widgets.finish_action(outcome or str(result))


@st.dialog("Withdraw the model's labels?")
def _ask(warning: str, ruling: Callable[..., object], outcome: str) -> None:
    st.text(warning)
    with st.container(horizontal=True):
        if st.button("Keep the labels", type="primary"):
            st.rerun()
        agreed = st.button("Go ahead and withdraw them")
    if agreed:
        with widgets.showing_errors():
            with st.spinner("Withdrawing the model's labels…"):
                result = ruling(may_withdraw=True)
            widgets.finish_action(f"{outcome or result} The model's labels are withdrawn.")
