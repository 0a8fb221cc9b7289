"""Who may do and see what."""

from sqlalchemy import exists, select

from annotator.crowd.history import History
from annotator.errors import FivefoldError
from annotator.project import Project
from db.tables import Image, Lease, Rating, User
from db.vocabulary import DISPUTED, Role, Standing


def is_admin(user: User) -> bool:
    return user.role is Role.ADMIN


def require_admin(user: User) -> None:
    if not is_admin(user):
        raise FivefoldError("Only an admin can do this.")


def require_party(user: User, history: History) -> None:
    """A discussion is among the image's raters and the admins."""
    if not is_admin(user) and user.id not in history.raters:
        raise FivefoldError("Only those who rated an image take part in its discussion.")


def visible_steps(user: User) -> tuple[Standing, ...]:
    """The steps of a dispute at which this person may see the ratings."""
    return DISPUTED if is_admin(user) else (Standing.DISCUSSION, Standing.NEEDS_DECISION)


def visible_image(project: Project, user: User, sha256: str) -> Image | None:
    """An admin sees every image; a rater, those that were handed to them."""
    query = select(Image).where(Image.sha256 == sha256)
    if not is_admin(user):
        query = query.where(
            exists().where(Lease.image_id == Image.id, Lease.user_id == user.id)
            | exists().where(Rating.image_id == Image.id, Rating.user_id == user.id)
        )
    with project.read() as session:
        return session.scalar(query)
