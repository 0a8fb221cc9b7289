"""The part of the People page that makes personal links, and shows them while it is open."""

import pandas as pd
import segno
import streamlit as st

from annotator.crowd import accounts
from annotator.project import Project
from annotator.spreadsheet import escape_text
from annotator.web import widgets


def show(project: Project) -> None:
    with st.form("invite", clear_on_submit=True, border=False):
        typed = st.text_area("Names of the people to invite, one per line")
        as_admins = st.checkbox("Make them admins")
        if st.form_submit_button("Make personal links", type="primary"):
            with widgets.showing_errors():
                names = [line for line in typed.splitlines() if line.strip()]
                keep(accounts.invite_newcomers(project, names, admin=as_admins))
    if not (links := _links()):
        return

    st.header("New links")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "Give each person their own. They are not stored, so do it now.", width="stretch"
        )
        table = pd.DataFrame({"name": list(map(escape_text, links)), "link": list(links.values())})
        st.download_button("Download as CSV", table.to_csv(index=False), "links.csv", "text/csv")
    for name, link in links.items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            code = segno.make(link, error="l").png_data_uri(scale=4)
            st.html(f'<img src="{code}" width="132" alt="The link as a QR code">', width=132)
            with st.container(gap="xsmall"):
                st.text(name)
                st.code(link, language=None, wrap_lines=True)


def keep(invitations: list[accounts.Invitation]) -> None:
    _links().update({invitation.user.name: invitation.link for invitation in invitations})


def forget(name: str) -> None:
    _links().pop(name, None)


def _links() -> dict[str, str]:
    links: dict[str, str] = st.session_state.setdefault("links", {})
    return links
