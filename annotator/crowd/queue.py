"""Handing images to raters."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, distinct, exists, func, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import rounds, state
from annotator.project import Project
from annotator.settings import Settings, load_settings
from db.tables import Event, Image, Job, Lease, Rating, User
from db.vocabulary import EventKind, ImageState, JobKind, JobState

HAND_SIZE = 3
LEASE = timedelta(minutes=10)


class Wait(StrEnum):
    """Why a rater has nothing to rate, in the words that they are told."""

    NO_IMAGES = "The project has no images yet. It is waiting for the admin to add some."
    OTHER_RATERS = "You have rated all that is open. The project is waiting for the other raters."
    SKIPPED = "Only images that you skipped are left. They wait for another rater or the admin."
    LEASED = (
        "The remaining images are with other raters. Any that they leave unrated will come to "
        "you within ten minutes."
    )
    RETRAIN = "The chosen images are rated. The project is waiting for the admin to retrain."
    BUDGET = "The project's budget of ratings is used up. Only the admin can raise it."
    DISPUTES = "Every image is rated. Some are still in dispute."
    FINISHED = "Every image is finished. Thank you!"


@dataclass(frozen=True)
class Hand:
    images: list[Image]  # the first is to be rated, the others prefetched
    wait: Wait | None  # set when there are none
    rated: int


def deal(project: Project, rater: User, *, draw_ahead: bool = True) -> Hand:
    """Renew the rater's leases and top them up. Asking twice gives the same hand."""
    state.meet_deadlines(project)
    with project.write() as session:
        now, settings = clock.now(), load_settings(session)
        held = session.execute(
            select(Image, Lease)
            .join(Lease)
            .where(Lease.user_id == rater.id, Lease.expires_at > now)
            .order_by(Lease.position)
        ).all()
        images = []
        for image, lease in held:
            lease.expires_at = now  # renewed below, unless the image has stopped needing them
            if image.ratings_needed and not _has_seen(session, rater, image):
                images.append(image)
        position = held[-1].Lease.position if held else 0

        if draw_ahead and rounds.current_round(session) is None and _any(session, ImageState.POOL):
            rounds.open_round(session)
        while len(images) < HAND_SIZE:
            images += _available(session, rater, images, now)
            if len(images) < HAND_SIZE and not (draw_ahead and _draw(session, rater, settings)):
                break
        for place, image in enumerate(images, position + 1):
            session.merge(
                Lease(user_id=rater.id, image_id=image.id, position=place, expires_at=now + LEASE)
            )

        rated = select(func.count(distinct(Rating.image_id))).where(Rating.user_id == rater.id)
        wait = None if images else _wait(session, rater, settings)
        return Hand(images, wait, session.scalars(rated).one())


def seen_by(user_id: int) -> ColumnElement[bool]:
    """A condition on `Image`: that person has rated it, skipped it or seen its ratings."""
    rated = exists().where(Rating.image_id == Image.id, Rating.user_id == user_id)
    return rated | _has_event(user_id, EventKind.SKIPPED, EventKind.SPREAD_SEEN)


def _has_event(user_id: int, *kinds: EventKind) -> ColumnElement[bool]:
    return exists().where(
        Event.image_id == Image.id, Event.kind.in_(kinds), Event.user_id == user_id
    )


def _has_seen(session: Session, rater: User, image: Image) -> bool:
    return session.scalars(select(seen_by(rater.id)).where(Image.id == image.id)).one()


def _available(
    session: Session, rater: User, in_hand: list[Image], now: datetime
) -> Sequence[Image]:
    """Open images that want this rater, those nearest to finished first."""
    leases = select(func.count()).where(Lease.image_id == Image.id, Lease.expires_at > now)
    query = select(Image).where(
        Image.ratings_needed > 0,
        Image.id.not_in([image.id for image in in_hand]),
        ~seen_by(rater.id),
        Image.ratings_needed > leases.scalar_subquery(),
    )
    query = query.order_by(Image.raters.desc(), Image.position)
    return session.scalars(query.limit(HAND_SIZE - len(in_hand))).all()


def _draw(session: Session, rater: User, settings: Settings) -> bool:
    """Open one more image for a rater who is ahead, unless they are too far ahead."""
    if _too_far_ahead(session, rater, settings) or not _any(session, ImageState.POOL):
        return False
    if rounds.open_picks(session, 1):
        return True
    if _over_budget(session, settings) or _awaits_retrain(session):
        return False
    rounds.plan(session)
    return rounds.open_picks(session, 1) > 0


def _too_far_ahead(session: Session, rater: User, settings: Settings) -> bool:
    unfinished = select(func.count(Image.id)).where(
        Image.state == ImageState.OPEN, ~_has_event(rater.id, EventKind.SKIPPED)
    )
    return session.scalars(unfinished).one() >= rounds.plan_size(settings)


def _over_budget(session: Session, settings: Settings) -> bool:
    left = rounds.budget_left(session, settings)
    return left is not None and left < settings.raters


def _awaits_retrain(session: Session) -> bool:
    """Whether better picks are one click away, so that random ones would waste people's time.

    They are not while there is no model, or while a retrain is running or has failed.
    """
    current = rounds.current_round(session)
    retrains = select(Job.state).where(Job.kind == JobKind.RETRAIN)
    last = session.scalar(retrains.order_by(Job.id.desc()).limit(1))
    return current is not None and current.model_id is not None and last is JobState.DONE


def _wait(session: Session, rater: User, settings: Settings) -> Wait:
    def any_open(condition: ColumnElement[bool]) -> bool:
        return session.scalars(select(exists().where(Image.ratings_needed > 0, condition))).one()

    if any_open(~seen_by(rater.id)):
        return Wait.LEASED
    if _any(session, ImageState.POOL) and not _too_far_ahead(session, rater, settings):
        return Wait.BUDGET if _over_budget(session, settings) else Wait.RETRAIN
    if any_open(~_has_event(rater.id, EventKind.SKIPPED)):
        return Wait.OTHER_RATERS
    if _any(session, ImageState.OPEN):
        return Wait.SKIPPED
    if _any(session, ImageState.DISPUTED):
        return Wait.DISPUTES
    return Wait.FINISHED if _any(session, ImageState.FINISHED) else Wait.NO_IMAGES


def _any(session: Session, image_state: ImageState) -> bool:
    return session.scalars(select(exists().where(Image.state == image_state))).one()
