"""What it would cost to let the model finish: now, and after more rounds."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.finishing.audit_opening import Candidates, load_candidates
from annotator.crowd.queue import rounds
from annotator.crowd.transactions import read_complete_labels
from annotator.project import Project
from annotator.project.settings import load_settings
from annotator.project.trained_models import DamagedModelError, Predictions
from annotator.quality.forecast import Effort, forecast
from db.tables import Image, TrainedModel
from db.vocabulary import ImageState, Split
from learning.finishing.extrapolation import after_training, learning_curve_exponent
from learning.finishing.planning import AuditPlan, ErrorProfile, plan_audit

MORE_ROUNDS = (1, 2, 5, 10, 20)
MAX_GROWTH = 4  # a learning curve is extrapolated to at most this many times its images
MIN_TRAINED_ON = 100  # with fewer, a model knows too little to judge what more would bring
MODELS_COMPARED = 6
MIN_SAVING = 0.02  # the share of the ratings that more rounds must save to be advised


@dataclass(frozen=True)
class FinishingOption:
    """The expected cost and outcome of an audit that is opened after some more rounds."""

    rounds: int  # before the audit
    audit: int  # images
    model_labelled: int
    people_share: float  # of the images that the promise covers, those already finished included
    wrong_share: float  # the most that the promise would allow, of those that the model labels
    work: Effort  # still to do: the rounds, the audit and the rest


@dataclass(frozen=True)
class FinishingEstimate:
    """The options for finishing with the model, and what it would cost to do without."""

    options: list[FinishingOption]  # the first is to finish now
    without_the_model: Effort
    models: int  # how many the learning curve was fitted to
    unpredicted: int  # unrated images that the model has not seen
    budget_left: int | None
    risk: float
    trained_on: int
    images: int  # that the promise would cover
    unchecked: int  # other images, whose labels are all imported or an admin's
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
        return self.trained_on < MIN_TRAINED_ON

    @property
    def advised(self) -> FinishingOption | None:
        """The earliest option that is nearly the cheapest. None if no audit would save work."""
        if not any(option.model_labelled for option in self.options):
            return None
        options = (self.is_early and self.options[1:]) or self.options
        least = min(option.work.ratings for option in options)
        return next(o for o in options if o.work.ratings <= least * (1 + MIN_SAVING))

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


def estimate(project: Project, max_error: float) -> FinishingEstimate:
    """Estimate what finishing would cost. Raises if it cannot be done, as without a model."""
    remaining = forecast(project)
    with read_complete_labels(project) as session:
        candidates, settings = load_candidates(project, session), load_settings(session)
        exponent, models = _learning_speed(project, session, candidates)
        unrated = Image.state == ImageState.POOL
        tests = session.scalars(
            select(func.count()).where(unrated, Image.split == Split.TEST)
        ).one()

    def option(more_rounds: int, planned: AuditPlan) -> FinishingOption:
        labelled = round(planned.labelled)
        saved = round(labelled * settings.raters * (1 + remaining.extra_share))
        work = Effort.of(remaining.whole_pool.ratings - saved, remaining.seconds_per_rating)
        share = 1 - labelled / candidates.images
        wrong = min(labelled, planned.design.allowed) / max(1, labelled)
        return FinishingOption(more_rounds, planned.design.sample, labelled, share, wrong, work)

    now, trained_on = candidates.plan(max_error), candidates.model.trained_on
    options, profile = [option(0, now)], ErrorProfile.of(candidates.confidence)
    for count in MORE_ROUNDS:
        picks = count * settings.round_size
        more = picks - min(tests, picks // rounds.TEST_EVERY)
        too_far = count > 1 and trained_on + more > MAX_GROWTH * trained_on
        if too_far or more >= profile.candidates:
            break
        later = after_training(profile, trained_on, more, exponent)
        options.append(
            option(count, plan_audit(later, candidates.images, max_error, candidates.risk))
        )
    return FinishingEstimate(
        options,
        remaining.whole_pool,
        models,
        candidates.unpredicted,
        remaining.budget_left,
        candidates.risk,
        trained_on,
        candidates.images,
        candidates.unchecked,
        candidates.refusal(now),
    )


def _learning_speed(
    project: Project, session: Session, candidates: Candidates
) -> tuple[float, int]:
    """The learning curve's exponent, and the number of models that it was fitted to.

    The curve is the models' expected error on the candidates, by the size of their training set.
    """
    latest = candidates.model
    earlier = select(TrainedModel).where(
        TrainedModel.trained_on.between(latest.trained_on // MAX_GROWTH, latest.trained_on - 1)
    )
    by_size = {each.trained_on: each for each in session.scalars(earlier.order_by(TrainedModel.id))}
    stride = max(1, -(-len(by_size) // (MODELS_COMPARED - 1)))
    errors = {latest.trained_on: 1 - np.nan_to_num(candidates.confidence).mean()}
    for size in sorted(by_size)[::stride]:
        with suppress(DamagedModelError):  # an old model's folder may have been cleared away
            old = Predictions.load(project, by_size[size])
            shared = np.isin(old.image_ids, candidates.image_ids)
            if shared.any() and sorted(old.attribute_ids) == candidates.attribute_ids:
                errors[size] = 1 - np.nan_to_num(old.confidence[shared]).mean()
    exponent = learning_curve_exponent(np.array(list(errors)), np.array(list(errors.values())))
    return exponent, len(errors)
