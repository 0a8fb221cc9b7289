"""How many ratings and hours are left, at the pace measured so far."""

from dataclasses import dataclass
from statistics import median
from typing import Self

from sqlalchemy import case, exists, func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.record.escalation import EXTRA_RATERS
from annotator.crowd.transactions import read_labels
from annotator.project import Project
from annotator.project.settings import load_settings
from annotator.quality.counts import ratings_given, ratings_needed
from db.tables import Consensus, Event, Image, Rating, ReferenceImage, User
from db.vocabulary import AttributeStatus, EventKind, ImageState, Stage

MIN_TIMED = 5  # fewer ratings say more about someone's first look at the desk than about a pace
RECENT = 1000  # ratings and images measured: teams speed up, and the queries stay cheap
SEARCHED = 10 * RECENT  # rows searched for those, as most may be imported or simulated


@dataclass(frozen=True)
class Effort:
    """A number of ratings, and the time that they take."""

    ratings: int
    hours: float | None  # of everyone's time together; None while the pace is unknown

    @classmethod
    def of(cls, ratings: int, seconds_each: float | None) -> Self:
        return cls(ratings, None if seconds_each is None else ratings * seconds_each / 3600)

    def __str__(self) -> str:
        ratings = counted(self.ratings, "rating")
        if self.hours is None:
            return ratings
        if self.hours < 1.5:
            return f"{ratings} ({counted(max(1, round(self.hours * 60)), 'minute')})"
        return f"{ratings} ({self.hours:,.{1 if self.hours < 10 else 0}f} hours)"


@dataclass(frozen=True)
class Forecast:
    """The effort that the open images and the whole pool still need."""

    seconds_per_rating: float | None
    extra_share: float  # ratings beyond the usual number, such as a dispute's, per usual one
    open_now: Effort
    whole_pool: Effort  # every unfinished image, the open ones included
    budget_left: int | None  # the budget, less the ratings given

    @property
    def summary(self) -> str:
        if not self.whole_pool.ratings:
            return "No image needs a rating."
        if self.open_now.ratings in (0, self.whole_pool.ratings):
            work = f"It takes about {self.whole_pool} to finish every image."
        else:
            work = (
                f"It takes about {self.open_now} to finish the open images, "
                f"and {self.whole_pool} to finish them all."
            )
        if self.budget_left is None:
            return work
        left, short = (
            counted(self.budget_left, "rating"),
            self.whole_pool.ratings - self.budget_left,
        )
        sufficiency = f"{short:,} too few for every image" if short > 0 else "enough"
        return f"{work} The budget has {left} left, which is {sufficiency}."


def forecast(project: Project) -> Forecast:
    """Forecast the ratings and hours that are left."""
    with read_labels(project) as session:
        settings = load_settings(session)
        usual = settings.raters
        pace, extra_share = _seconds_per_rating(session), _extra_share(session, usual)
        # An image needs as many ratings as its least rated attribute lacks.
        unsettled = (Consensus.image_id == Image.id) & (
            Consensus.standing == AttributeStatus.RATING
        )
        fewest = select(func.min(Consensus.raters)).where(unsettled).scalar_subquery()
        lacking = usual - case((Image.raters > 0, fewest), else_=0)
        in_pool = select(func.count(), func.coalesce(func.sum(lacking), 0))
        pool_images, unopened = session.execute(in_pool.where(Image.state == ImageState.POOL)).one()
        open_images = session.scalars(
            select(func.count()).where(Image.state == ImageState.OPEN)
        ).one()
        needed = ratings_needed(session)
        left = None if settings.budget is None else settings.budget - ratings_given(session)

    def work(certain: int, unjudged_images: int) -> Effort:
        return Effort.of(certain + round(unjudged_images * usual * extra_share), pace)

    return Forecast(
        seconds_per_rating=pace,
        extra_share=extra_share,
        open_now=work(needed, open_images),
        whole_pool=work(needed + unopened, open_images + pool_images),
        budget_left=left and max(0, left),
    )


def _seconds_per_rating(session: Session) -> float | None:
    """The median time of recent ratings. An image left open over lunch would swamp a mean."""
    latest = select(Rating.id).where(~Rating.imported).order_by(Rating.id.desc()).limit(SEARCHED)
    timed = (
        select(Rating.seconds)
        .join(User)
        .where(Rating.id.in_(latest), Rating.seconds > 0, Rating.stage == Stage.BLIND)
        .where(~User.simulated, ~User.excluded)
        .order_by(Rating.id.desc())
        .limit(RECENT)
    )
    seconds = [value for value in session.scalars(timed) if value]
    return median(seconds) if len(seconds) >= MIN_TIMED else None


def _extra_share(session: Session, usual: int) -> float:
    """The extra ratings that recent disputes asked for, as a share of the usual ratings.

    No other surplus is expected again, such as that of a new attribute or an earlier rule. Gold and
    imported images are left out, as any number of people may have rated them.
    """
    asked = (Event.image_id == Image.id) & (Event.kind == EventKind.EXTRA_RATERS_ASKED)
    most = select(func.max(Consensus.raters)).where(Consensus.image_id == Image.id)
    extra = case(
        (exists().where(asked), most.scalar_subquery() + Image.ratings_needed - usual), else_=0
    )
    latest = (
        select(Image.id)
        # Named by what it is not, or the database would fetch every finished image and sort them.
        .where(Image.state.not_in([ImageState.POOL, ImageState.OPEN, ImageState.UNUSABLE]))
        .where(Image.position.is_not(None))
        .order_by(Image.position.desc())
        .limit(SEARCHED)
    )
    judged = (
        select(extra)
        .where(Image.id.in_(latest), Image.raters >= usual)
        .where(~exists().where(Rating.image_id == Image.id, Rating.imported))
        .where(~exists().where(ReferenceImage.image_id == Image.id))
        .order_by(Image.position.desc())
        .limit(RECENT)
    )
    extras = [min(max(count, 0), EXTRA_RATERS) for count in session.scalars(judged)]
    return sum(extras) / (len(extras) * usual) if extras else 0.0
