"""Personal links, and who has rated how much."""

import pandas as pd
import streamlit as st

from annotator.crowd import accounts, permissions
from annotator.links import LOCAL_ONLY, is_local_only
from annotator.project import Project
from annotator.web import widgets
from db.tables import User


def show(project: Project, admin: User) -> None:
    st.title("People")
    widgets.confirmation()
    if is_local_only(project.settings().address):
        st.warning(LOCAL_ONLY)

    with st.form("invite", clear_on_submit=True, border=False):
        typed = st.text_area("Names of the people to invite, one per line")
        as_admins = st.checkbox("Make them admins")
        if st.form_submit_button("Make personal links", type="primary"):
            with widgets.showing_errors():
                names = [line for line in typed.splitlines() if line.strip()]
                _keep(accounts.invite_newcomers(project, names, admin=as_admins))
    _new_links()

    members = accounts.members(project)
    st.header("The team")
    st.dataframe(
        pd.DataFrame(
            {
                "Name": member.user.name,
                "Role": _role(member.user),
                "Images rated": member.images_rated,
                "Pseudonym in exports": member.user.pseudonym,
            }
            for member in members
        ),
        hide_index=True,
    )

    others = {member.user.id: member.user for member in members if member.user.id != admin.id}
    if not others:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Replace or revoke a link",
            others,
            index=None,
            format_func=lambda user_id: others[user_id].name,
            placeholder="Choose a person",
            width=300,
        )
        person = others.get(chosen or 0)
        if st.button("Make a new link", disabled=not person) and person:
            _keep([accounts.invite(project, person.name)])
            widgets.done(f"{person.name} has a new link, below. Any earlier one has stopped.")
        if st.button("Revoke", disabled=not (person and person.link_hash)) and person:
            accounts.revoke(project, person.id)
            st.session_state.get("links", {}).pop(person.name, None)
            widgets.done(f"The link of {person.name} has stopped. Their ratings still count.")


def _keep(invitations: list[accounts.Invitation]) -> None:
    links = st.session_state.setdefault("links", {})
    links.update({invitation.user.name: invitation.link for invitation in invitations})


def _new_links() -> None:
    with st.container():
        if links := st.session_state.get("links"):
            st.header("New links")
            st.write("Send each person their own. They are not stored, so copy them now.")
            for name, link in links.items():
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.text(name, width=160)
                    st.code(link, language=None, wrap_lines=True)


def _role(user: User) -> str:
    role = "admin" if permissions.is_admin(user) else "rater"
    if user.simulated:
        return f"simulated {role}"
    return role if user.link_hash else "no link"
