"""Who may do and see what."""

from collections.abc import Collection

from sqlalchemy import bindparam, exists, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.crowd.record.eligibility import has_event, has_passed, has_rated
from annotator.crowd.record.history import History
from annotator.project import Project
from annotator.project.settings import load_settings
from db.parameters import IMAGES, RATER
from db.tables import Event, Image, Lease, ReferenceImage, User
from db.vocabulary import DISPUTED, AttributeStatus, EventKind, ImageState, ReferenceUse, Role


class ConsentNeededError(FivefoldError):
    def __init__(self) -> None:
        super().__init__("Please open the guide and give your consent before you go on.")


def is_admin(user: User) -> bool:
    return user.role is Role.ADMIN


def require_admin(user: User) -> None:
    if not is_admin(user):
        raise FivefoldError("Only an admin can do this.")


def owes_consent(session: Session, user: User) -> bool:
    """Consent is to one text, so a changed text is put to everyone again."""
    consent = load_settings(session).consent
    if not consent.strip() or user.simulated or is_admin(user):
        return False
    return not session.scalar(_HAS_AGREED, {"rater": user.id, "consent": consent})


def require_consent(session: Session, user: User) -> None:
    if owes_consent(session, user):
        raise ConsentNeededError


def require_party(user: User, history: History) -> None:
    """A discussion is among the image's raters and the admins."""
    if not is_admin(user) and (user.id not in history.raters or user.prolific_id):
        raise FivefoldError("Only those who rated an image take part in its discussion.")


def visible_steps(user: User) -> tuple[AttributeStatus, ...]:
    """The steps of a dispute at which this person may see the ratings."""
    return (
        DISPUTED if is_admin(user) else (AttributeStatus.DISCUSSION, AttributeStatus.NEEDS_DECISION)
    )


def visible_image(project: Project, user: User, sha256: str) -> Image | None:
    """An admin sees every image; a rater, the examples and those that were handed to them."""
    with project.read() as session:
        if owes_consent(session, user):
            return None
        query = _BY_HASH if is_admin(user) else _SHOWN_TO_RATER
        return session.scalar(query, {"sha256": sha256, "rater": user.id})


def answerable_images(project: Project, user: User, image_ids: Collection[int]) -> dict[int, bool]:
    """Which of these images the user's desk may still show, and whether each awaits their answer.

    That leaves out any that was removed or set aside, unless their own report may be the cause.
    """
    with project.read() as session:
        require_consent(session, user)
        rows = session.execute(_ANSWERABLE, {"images": list(image_ids), "rater": user.id})
        return dict(rows.all())


_HAS_AGREED = select(
    exists().where(
        Event.user_id == RATER, Event.kind == EventKind.WELCOMED, Event.text == bindparam("consent")
    )
)
_IS_LEASED = exists().where(Lease.image_id == Image.id, Lease.user_id == RATER)
_WAS_HANDED = _IS_LEASED | has_rated(RATER) | has_passed(RATER)
_BY_HASH = select(Image).where(Image.sha256 == bindparam("sha256"))
_SHOWN_TO_RATER = _BY_HASH.where(
    _WAS_HANDED
    | has_event(RATER, EventKind.PRACTISED)
    | exists().where(
        ReferenceImage.image_id == Image.id, ReferenceImage.use == ReferenceUse.EXAMPLE
    )
)
_ANSWERABLE = select(Image.id, _IS_LEASED).where(
    Image.id.in_(IMAGES),
    _WAS_HANDED,
    (Image.state != ImageState.UNUSABLE) | has_event(RATER, EventKind.REPORTED_UNUSABLE),
)
