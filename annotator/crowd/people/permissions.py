"""Permissions: who is an admin, who owes consent, and who may see an image or a dispute."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, bindparam, distinct, exists, func, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.crowd.record.eligibility import has_event, has_rated, has_skipped_or_reported
from annotator.crowd.record.history import History
from annotator.project import Project
from annotator.project.settings import load_settings
from db.parameters import IMAGES, RATER
from db.tables import Event, Image, Lease, Rating, ReferenceImage, Strength, User
from db.vocabulary import DISPUTED, AttributeStatus, EventKind, ImageState, ReferenceUse, Role

CONSENT_NEEDED = "Please read the guide and give your consent before you go on."


class ConsentNeededError(FivefoldError):
    def __init__(self) -> None:
        super().__init__(CONSENT_NEEDED)


def is_admin(user: User) -> bool:
    return user.role is Role.ADMIN


def require_admin(user: User) -> None:
    if not is_admin(user):
        raise FivefoldError("Only an admin can do this.")


def owes_consent(session: Session, user: User) -> bool:
    """Whether the user has yet to agree to the consent text. A changed text is asked again."""
    consent = load_settings(session).consent
    if not consent.strip() or user.simulated or is_admin(user):
        return False
    return not session.scalar(_HAS_AGREED, {"rater": user.id, "consent": consent})


def require_consent(session: Session, user: User) -> None:
    if owes_consent(session, user):
        raise ConsentNeededError


def require_discussant(user: User, history: History) -> None:
    """Raise unless the user may discuss this image: an admin, or an unpaid rater of it."""
    if not is_admin(user) and (user.id not in history.raters or user.prolific_id):
        raise FivefoldError("Only those who rated an image take part in its discussion.")


def visible_steps(user: User) -> tuple[AttributeStatus, ...]:
    """The steps of a dispute at which this person may see the ratings."""
    return (
        DISPUTED if is_admin(user) else (AttributeStatus.DISCUSSION, AttributeStatus.NEEDS_DECISION)
    )


def visible_image(project: Project, user: User, sha256: str) -> Image | None:
    """The image with this hash, if the user may see it.

    An admin sees every image. A rater sees the examples and the images that were handed to them.
    """
    with project.read() as session:
        if owes_consent(session, user):
            return None
        query = _BY_HASH if is_admin(user) else _SHOWN_TO_RATER
        return session.scalar(query, {"sha256": sha256, "rater": user.id})


def answerable_images(
    project: Project, user: User, image_ids: Collection[int], asked: Collection[int] = ()
) -> dict[int, bool]:
    """Map each image that the user's desk may still show to whether it awaits their answer.

    An image that was removed or set aside is left out, unless their own report may be the cause.
    With `asked`, only an answer for those attributes counts.
    """
    with project.read() as session:
        require_consent(session, user)
        query = _ANSWERABLE.add_columns(_lacks_answer(asked) if asked else _IS_LEASED)
        rows = session.execute(query, {"images": list(image_ids), "rater": user.id})
        return dict(rows.all())


def _lacks_answer(asked: Collection[int]) -> ColumnElement[bool]:
    """A condition on `Image`: the rater has neither passed on it nor rated all these attributes."""
    rated = (
        select(func.count(distinct(Strength.attribute_id)))
        .join(Rating)
        .where(Rating.image_id == Image.id, Rating.user_id == RATER)
        .where(Strength.attribute_id.in_(asked))
    )
    return ~has_skipped_or_reported(RATER) & (rated.scalar_subquery() < len(set(asked)))


_HAS_AGREED = select(
    exists().where(
        Event.user_id == RATER, Event.kind == EventKind.WELCOMED, Event.text == bindparam("consent")
    )
)
_IS_LEASED = exists().where(Lease.image_id == Image.id, Lease.user_id == RATER)
_WAS_HANDED = _IS_LEASED | has_rated(RATER) | has_skipped_or_reported(RATER)
_BY_HASH = select(Image).where(Image.sha256 == bindparam("sha256"))
_SHOWN_TO_RATER = _BY_HASH.where(
    _WAS_HANDED
    | has_event(RATER, EventKind.PRACTISED)
    | exists().where(
        ReferenceImage.image_id == Image.id, ReferenceImage.use == ReferenceUse.EXAMPLE
    )
)
_ANSWERABLE = select(Image.id).where(
    Image.id.in_(IMAGES),
    _WAS_HANDED,
    (Image.state != ImageState.UNUSABLE) | has_event(RATER, EventKind.REPORTED_UNUSABLE),
)
