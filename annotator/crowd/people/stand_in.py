"""The simulated rater who does the share of the demo's visitor, for as long as they wish."""

from sqlalchemy import select, update

from annotator.base import clock
from annotator.crowd.people import accounts
from annotator.project import Project
from db.tables import Lease, User

NAME = "Simulated stand-in"


def find(project: Project) -> User | None:
    """The stand-in, while it is at work."""
    with project.read() as session:
        user = accounts.find_user(session, NAME)
    return user if user and user.simulated and user.link_hash else None


def set_at_work(project: Project, wanted: bool) -> None:
    if wanted:
        accounts.invite(project, NAME, simulated=True)
    elif user := find(project):
        accounts.revoke(project, user.id)


def take_over_leases(project: Project) -> None:
    """End people's leases, or the images on a desk that was left would wait for ten minutes."""
    people, now = select(User.id).where(~User.simulated), clock.now()
    held = update(Lease).where(Lease.user_id.in_(people), Lease.expires_at > now)
    with project.write() as session:
        session.execute(held.values(expires_at=now))
