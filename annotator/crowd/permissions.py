"""Who may do and see what."""

from sqlalchemy import bindparam, exists, select

from annotator.crowd.eligibility import has_event, has_rated
from annotator.crowd.history import History
from annotator.errors import FivefoldError
from annotator.project import Project
from db.parameters import RATER
from db.tables import Image, Lease, Reference, User
from db.vocabulary import DISPUTED, EventKind, ReferenceUse, Role, Standing


def is_admin(user: User) -> bool:
    return user.role is Role.ADMIN


def require_admin(user: User) -> None:
    if not is_admin(user):
        raise FivefoldError("Only an admin can do this.")


def require_party(user: User, history: History) -> None:
    """A discussion is among the image's raters and the admins."""
    if not is_admin(user) and (user.id not in history.raters or user.prolific_id):
        raise FivefoldError("Only those who rated an image take part in its discussion.")


def visible_steps(user: User) -> tuple[Standing, ...]:
    """The steps of a dispute at which this person may see the ratings."""
    return DISPUTED if is_admin(user) else (Standing.DISCUSSION, Standing.NEEDS_DECISION)


def visible_image(project: Project, user: User, sha256: str) -> Image | None:
    """An admin sees every image; a rater, the examples and those that were handed to them."""
    with project.read() as session:
        query = _BY_HASH if is_admin(user) else _SHOWN_TO_RATER
        return session.scalar(query, {"sha256": sha256, "rater": user.id})


_BY_HASH = select(Image).where(Image.sha256 == bindparam("sha256"))
_SHOWN_TO_RATER = _BY_HASH.where(
    exists().where(Lease.image_id == Image.id, Lease.user_id == RATER)
    | has_rated(RATER)
    | has_event(RATER, EventKind.PRACTISED)
    | exists().where(Reference.image_id == Image.id, Reference.use == ReferenceUse.EXAMPLE)
)
