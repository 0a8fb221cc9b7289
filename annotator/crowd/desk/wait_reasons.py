"""The reasons why a rater may have nothing to rate, and which of them applies."""

from enum import StrEnum

from sqlalchemy import ColumnElement, bindparam, exists, func, select
from sqlalchemy.orm import Session

from annotator.crowd.people.permissions import CONSENT_NEEDED
from annotator.crowd.queue import rounds
from annotator.crowd.record import audits
from annotator.crowd.record.eligibility import (
    can_give_needed_rating,
    has_skipped_or_reported,
    wants_ratings,
)
from annotator.project.settings import Settings
from db.parameters import RATER
from db.tables import Image, User
from db.vocabulary import ImageState

_RETURN_THE_STUDY = (
    "message the researcher on Prolific about your time, and return the study there with "
    "“Cancel participation”."
)


class WaitReason(StrEnum):
    """A reason for an empty desk, in the words that the rater sees."""

    CONSENT = CONSENT_NEEDED
    EXCLUDED = "The admin has paused your rating."
    NO_IMAGES = "The project has no images yet. It is waiting for the admin to add some."
    OTHER_RATERS = "You have rated all that is open. The project is waiting for the other raters."
    SKIPPED = "Only images that you skipped are left. They wait for another rater or the admin."
    LEASED = (
        "The remaining images are with other raters. Any that they leave unrated will come to "
        "you within ten minutes."
    )
    RETRAIN = "The chosen images are rated. The project is waiting for the admin to retrain."
    NEXT_ROUND = (
        "Nothing is open for you just now. The next images appear here as soon as they have been "
        "chosen."
    )
    FINISHING = "Nothing is open. The project is waiting for the admin to finish the dataset."
    BUDGET = "The project's budget of ratings is used up. Only the admin can raise it."
    DISPUTES = "Every image is rated. Some are still in dispute."
    FINISHED = "Every image is finished. Thank you!"
    STUDY_COMPLETE = "Your part is done, and everything is saved. Thank you!"
    STUDY_NO_WORK = (
        "Sorry: there is nothing left for you to rate, so this study cannot give you a completion "
        f"code. Please {_RETURN_THE_STUDY}"
    )
    STUDY_SKIPPED = (
        "You have skipped more images than you rated, and there are no more for you. To earn the "
        "completion code, go back and rate some that you skipped. Otherwise, "
        f"{_RETURN_THE_STUDY}"
    )


def why_waiting(session: Session, rater: User, settings: Settings) -> WaitReason:
    """The reason why this rater cannot be dealt an image now."""

    def any_open(condition: ColumnElement[bool]) -> bool:
        return session.scalars(select(exists().where(wants_ratings(), condition))).one()

    if any_open(can_give_needed_rating(rater.id)):
        return WaitReason.LEASED
    if audits.covers_any(session, ImageState.POOL):
        if not has_any(session, ImageState.OPEN):
            return WaitReason.FINISHING
    elif has_any(session, ImageState.POOL) and not is_too_far_ahead(session, rater, settings):
        if rounds.is_over_budget(session):
            return WaitReason.BUDGET
        if not settings.auto_finish:
            return WaitReason.RETRAIN
        if not any_open(~has_skipped_or_reported(rater.id)):
            return WaitReason.NEXT_ROUND
    if any_open(~has_skipped_or_reported(rater.id)):
        return WaitReason.OTHER_RATERS
    if has_any(session, ImageState.OPEN):
        return WaitReason.SKIPPED
    if has_any(session, ImageState.DISPUTED):
        return WaitReason.DISPUTES
    done = has_any(session, ImageState.FINISHED) or has_any(session, ImageState.UNUSABLE)
    return WaitReason.FINISHED if done else WaitReason.NO_IMAGES


def is_too_far_ahead(session: Session, rater: User, settings: Settings) -> bool:
    """Whether so many images are open that this rater may open no more."""
    if settings.auto_finish:  # its rounds have no fixed size, and its picks are never renewed
        return False
    return session.scalars(_UNFINISHED, {"rater": rater.id}).one() >= rounds.plan_size(settings)


def has_any(session: Session, state: ImageState) -> bool:
    """Whether any image is in this state."""
    return session.scalars(_ANY, {"state": state}).one()


_UNFINISHED = select(func.count(Image.id)).where(
    Image.state == ImageState.OPEN, ~has_skipped_or_reported(RATER)
)
_ANY = select(exists().where(Image.state == bindparam("state")))
