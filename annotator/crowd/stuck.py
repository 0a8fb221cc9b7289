"""Images that need the admin: the team cannot finish them, or raters call them unusable."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session, aliased

from annotator import clock
from annotator.crowd import rounds, studies
from annotator.crowd.eligibility import could_help, is_enrolled
from annotator.project import Project
from annotator.settings import load_settings
from annotator.text import counted
from db.tables import Event, Image, User
from db.vocabulary import PASSES, EventKind, ImageState, Role

AWAY_AFTER = timedelta(days=3)


@dataclass(frozen=True)
class Stuck:
    image: Image
    skips: int
    could_rate: int
    away: int  # could rate it too, but have not been at the desk lately

    @property
    def why(self) -> str:
        skipped = f", skipped by {self.skips}" if self.skips else ""
        left = f"only {self.could_rate} can" if self.could_rate else "nobody is left to"
        needed = counted(self.image.ratings_needed, "more rating")
        away = f" Away for over {AWAY_AFTER.days} days: {counted(self.away, 'rater')}."
        why = f"Rated by {self.image.raters}{skipped}. It needs {needed}, and {left} rate it."
        return why + away if self.away else why


@dataclass(frozen=True)
class Doubtful:
    image: Image
    reasons: list[str]  # from raters, since it was last restored

    @property
    def why(self) -> str:
        unreported = "Set aside by an admin, or because its linked original is lost"
        reports = f"Reported: {'; '.join(self.reasons)}" if self.reasons else unreported
        return reports if self.image.state is ImageState.UNUSABLE else f"Still in use. {reports}"


def takes_part() -> ColumnElement[bool]:
    """A condition on `User`: a rater with a link or a quota to fill, or an admin who has rated."""
    rates = (User.role == Role.RATER) | User.last_rated_at.is_not(None)
    return ~User.excluded & ((User.link_hash.is_not(None) & rates) | is_enrolled())


def find_stuck(session: Session) -> list[Stuck]:
    """Started images that need more ratings than there are people left to give them."""
    lately_since = clock.now() - AWAY_AFTER
    lately = User.last_seen_at > lately_since
    # The demo's visitor is its fifth rater from the start.
    team = User.link_hash.is_not(None) if load_settings(session).demo else takes_part()
    able = select(func.count(User.id)).where(team, could_help(User.id)).correlate(Image)
    could_rate = able.where(lately).scalar_subquery() + studies.places_left(session, lately_since)
    passes = Event.kind.in_(PASSES)
    skips = select(func.count()).where(Event.image_id == Image.id, passes).scalar_subquery()
    query = (
        select(Image, skips, could_rate, able.where(~lately).scalar_subquery())
        .where(Image.state == ImageState.OPEN, rounds.is_started())
        .where(Image.ratings_needed > could_rate)
        .order_by(Image.position)
    )
    return [Stuck(*row) for row in session.execute(query)]


def stuck_images(project: Project) -> list[Stuck]:
    with project.read() as session:
        return find_stuck(session)


def doubtful_images(project: Project) -> list[Doubtful]:
    """The unusable images, and those that a rater has reported."""
    later = aliased(Event)
    restored = exists().where(
        later.image_id == Event.image_id, later.kind == EventKind.RESTORED, later.id > Event.id
    )
    reports = (
        select(Image, Event.text)
        .join(Event)
        .join(User)
        .where(Event.kind == EventKind.REPORTED_UNUSABLE, ~User.excluded, ~restored)
    )
    with project.read() as session:
        unusable = session.scalars(select(Image).where(Image.state == ImageState.UNUSABLE))
        reasons: dict[Image, list[str]] = defaultdict(list, {image: [] for image in unusable})
        for image, reason in session.execute(reports.order_by(Event.id)):
            reasons[image].append(reason or "")
    return [Doubtful(image, texts) for image, texts in reasons.items()]
