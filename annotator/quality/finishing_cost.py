"""What it would cost to let the model finish: now, and after more rounds."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.finishing.opening import Candidates, load_candidates
from annotator.crowd.queue import rounds
from annotator.crowd.transactions import (
    read_complete_labels,
)
from annotator.project import Project
from annotator.project.settings import load_settings
from annotator.project.trained_models import DamagedModelError, Predictions
from annotator.quality.forecast import Work, forecast
from db.tables import Image, TrainedModel
from db.vocabulary import ImageState, Split
from learning.finishing.extrapolation import after_training, learning_curve_exponent
from learning.finishing.planning import AuditPlan, ErrorProfile, plan_audit

MORE_ROUNDS = (1, 2, 5, 10, 20)
MAX_GROWTH = 4  # a learning curve says little about more than so many times its images
FEWEST_TRAINED_ON = 100  # with fewer, a model knows too little to judge what more would bring
MODELS_COMPARED = 6
WORTH_A_WAIT = 0.02  # of the ratings


@dataclass(frozen=True)
class Option:
    rounds: int  # before the audit
    audit: int  # images
    model_labelled: int
    people_share: float  # of the images that the promise covers, those already finished included
    wrong_share: float  # the most that the promise would allow, of those that the model labels
    work: Work  # still to do: the rounds, the audit and the rest


@dataclass(frozen=True)
class Estimate:
    options: list[Option]  # the first is to finish now
    without_the_model: Work
    models: int  # that the pace of learning comes from
    unpredicted: int
    budget_left: int | None
    risk: float
    trained_on: int
    images: int  # N
    unchecked: int  # images outside N, whose labels are all imported or an admin's
    refusal: str | None  # why no audit can be opened now

    @property
    def scope(self) -> str:
        covers = f"The promise would cover {counted(self.images, 'image')}."
        if not self.unchecked:
            return covers
        return (
            f"{covers} It leaves out {self.unchecked:,} whose labels are all unchecked: imported, "
            "or decided by an admin."
        )

    @property
    def is_early(self) -> bool:
        return self.trained_on < FEWEST_TRAINED_ON

    @property
    def advised(self) -> Option | None:
        """The fewest rounds that come close to the least work. None if no audit would save any."""
        if not any(option.model_labelled for option in self.options):
            return None
        options = (self.is_early and self.options[1:]) or self.options
        least = min(option.work.ratings for option in options)
        return next(o for o in options if o.work.ratings <= least * (1 + WORTH_A_WAIT))

    @property
    def summary(self) -> str:
        now, best = self.options[0], self.advised
        if best is None:
            return (
                f"People have to rate every image, which takes about {self.without_the_model}. "
                "More rounds are unlikely to change that, but a larger share of errors might."
            )
        words = (
            f"Finishing now takes about {now.work}, against {self.without_the_model} without the "
            f"model. People would have rated {now.people_share:.0%} of the images."
        )
        if now.model_labelled:
            words += (
                f" Of the {now.model_labelled:,} that the model would label, up to "
                f"{now.wrong_share:.0%} could be wrong."
            )
        if best is now:
            return f"{words} More rounds first would save little or nothing."
        if self.is_early:
            learnt = counted(self.trained_on, "image")
            return f"{words} It is too early: the model has learnt from {learnt}. Rate more rounds."
        saved = counted(now.work.ratings - best.work.ratings, "rating")
        return f"{words} It looks cheaper after {counted(best.rounds, 'more round')}, by {saved}."

    @property
    def warnings(self) -> list[str]:
        now, notes = self.options[0], []
        if self.refusal:
            return [self.refusal]
        if self.unpredicted:
            notes.append(
                f"The model has not seen {counted(self.unpredicted, 'unrated image')}, which "
                "people would have to rate. Retrain first."
            )
        if self.budget_left is not None and self.budget_left < now.work.ratings:
            notes.append(
                f"The budget has {counted(self.budget_left, 'rating')} left, which is probably "
                "too few to finish now. Raise it, or allow more errors."
            )
        return notes


def estimate(project: Project, max_error: float) -> Estimate:
    """Raises if there is nothing to estimate, such as without a model."""
    ahead = forecast(project)
    with read_complete_labels(project) as session:
        found, settings = load_candidates(project, session), load_settings(session)
        learning, models = _pace(project, session, found)
        unrated = Image.state == ImageState.POOL
        tests = session.scalars(
            select(func.count()).where(unrated, Image.split == Split.TEST)
        ).one()

    def option(more_rounds: int, planned: AuditPlan) -> Option:
        labelled = round(planned.labelled)
        saved = round(labelled * settings.raters * (1 + ahead.extra_share))
        work = Work.of(ahead.whole_pool.ratings - saved, ahead.seconds_per_rating)
        share = 1 - labelled / found.images
        wrong = min(labelled, planned.design.allowed) / max(1, labelled)
        return Option(more_rounds, planned.design.sample, labelled, share, wrong, work)

    now = found.plan(max_error)
    options, doubts = [option(0, now)], ErrorProfile.of(found.confidence)
    for count in MORE_ROUNDS:
        picks = count * settings.round_size
        more = picks - min(tests, picks // rounds.TEST_EVERY)
        too_far = count > 1 and found.model.trained_on + more > MAX_GROWTH * found.model.trained_on
        if too_far or more >= doubts.candidates:
            break
        later = after_training(doubts, found.model.trained_on, more, learning)
        options.append(option(count, plan_audit(later, found.images, max_error, found.risk)))
    return Estimate(
        options,
        ahead.whole_pool,
        models,
        found.unpredicted,
        ahead.budget_left,
        found.risk,
        found.model.trained_on,
        found.images,
        found.unchecked,
        found.refusal(now),
    )


def _pace(project: Project, session: Session, found: Candidates) -> tuple[float, int]:
    """How fast the models have grown sure of these candidates, and from how many it is judged."""
    latest = found.model
    earlier = select(TrainedModel).where(
        TrainedModel.trained_on.between(latest.trained_on // MAX_GROWTH, latest.trained_on - 1)
    )
    by_size = {each.trained_on: each for each in session.scalars(earlier.order_by(TrainedModel.id))}
    stride = max(1, -(-len(by_size) // (MODELS_COMPARED - 1)))
    errors = {latest.trained_on: 1 - np.nan_to_num(found.confidence).mean()}
    for size in sorted(by_size)[::stride]:
        with suppress(DamagedModelError):  # an old model's folder may have been cleared away
            old = Predictions.load(project, by_size[size])
            shared = np.isin(old.image_ids, found.image_ids)
            if shared.any() and sorted(old.attribute_ids) == found.attribute_ids:
                errors[size] = 1 - np.nan_to_num(old.confidence[shared]).mean()
    return learning_curve_exponent(np.array(list(errors)), np.array(list(errors.values()))), len(
        errors
    )
