"""When a server that starts makes a new link for the admin."""

from annotator.crowd.people import accounts
from annotator.project import Project
from db.tables import User

FIRST_ADMIN = "admin"


def real_admins(project: Project) -> list[User]:
    """The admins who are not simulated."""
    return [admin for admin in accounts.admins(project) if not admin.simulated]


def new_link_if_due(project: Project, *, may_replace: bool) -> str | None:
    """Make the first admin's link, unless the project has an admin who can be taken to have one.

    In a demo, and until the project is set up, the earlier link may well be lost, so it is replaced
    if `may_replace`. Only one of several servers may, or it would end a link just printed.
    """
    may_be_lost = not project.attributes() or project.settings().demo
    if real_admins(project) and not (may_replace and may_be_lost):
        return None
    return accounts.invite(project, FIRST_ADMIN, admin=True).link
