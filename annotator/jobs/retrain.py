"""Retraining: features, a new model, its hold-out scores and the next round.

Nothing counts until the last transaction, so a retrain that fails or is killed leaves the
last model, its feature set and the queue as they were.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from sqlalchemy import select

from annotator.crowd import holdout, rounds, state
from annotator.crowd.groups import ignored_groups_notice
from annotator.errors import FivefoldError
from annotator.jobs import choosing, examples, feature_sets, fine_tuning, ledger
from annotator.jobs.examples import Examples
from annotator.jobs.features import Extractor
from annotator.jobs.keeping import keep
from annotator.jobs.survey import Survey
from annotator.progress import Progress, unwatched
from annotator.project import Project
from annotator.text import counted
from db.tables import FeatureSet, Image, Job, TrainedModel
from db.vocabulary import JobKind, Split
from learning.features.cache import FeatureCache, MissingFeaturesError
from learning.models.model import Model, TrainingData
from learning.models.registry import METHODS

UNRATED_SAMPLE = 2000
MOST_TRAINED_ON = 20_000  # which take about 1.3 GB while it learns
# A retrain that does not wait for all features still computes this many, of rated images.
URGENT_FEATURES = 256
NOTHING_TO_TRAIN_ON = "There was nothing to train on yet."


@dataclass(frozen=True)
class Retrained:
    model: TrainedModel | None  # None when there was nothing to train on
    summary: str


@dataclass(frozen=True)
class _Learned:
    notes: list[str]
    model: TrainedModel | None = None
    ranking: list[rounds.Choice] = field(default_factory=list)
    feature_set: FeatureSet | None = None  # the model's. A fine-tuned one has no row yet


def retrain(
    project: Project,
    *,
    train: bool = True,
    open_round: bool = True,
    wait_for_features: bool = True,
    progress: Progress = unwatched,
    queued: Job | None = None,
) -> Retrained:
    with ledger.running(project, JobKind.RETRAIN, progress, queued=queued) as run:
        try:
            learned = _learn(project, train, open_round, wait_for_features, run.progress)
            return _commit(project, run, learned, open_round)
        except MissingFeaturesError as error:
            raise FivefoldError(str(error)) from error
        finally:
            feature_sets.clear_unused(project)


def _commit(project: Project, run: ledger.Run, learned: _Learned, open_round: bool) -> Retrained:
    model, notes = learned.model, learned.notes
    with project.write() as session:
        if model and learned.feature_set:
            feature_set = session.merge(learned.feature_set)
            session.flush()
            model.feature_set_id = feature_set.id
            session.add(model)
            session.flush()
        if open_round:
            number, size = rounds.open_round(session, learned.ranking, model.id if model else None)
            notes.append(
                f"Round {number} is open, with {counted(size, 'new image')}."
                if size
                else "No image was opened: the pool or the budget is used up."
            )
        summary = " ".join(filter(None, [*notes, ignored_groups_notice(session)]))
        run.finish(session, summary)
    return Retrained(model, summary)


def _learn(
    project: Project, train: bool, choose: bool, wait_for_features: bool, progress: Progress
) -> _Learned:
    attribute_ids = [attribute.id for attribute in project.require_attributes()]
    state.meet_deadlines(project)
    holdout.bring_up_to_date(project)
    with project.read() as session:
        listing = select(Image.id, Image.sha256).where(Image.drawn).order_by(Image.shuffle)
        hashes = dict(session.execute(listing).all())
        training = examples.for_training(session, attribute_ids)
        test = examples.for_scoring(session, attribute_ids)
    if not train:
        training = training.among(())
    if not hashes:
        raise FivefoldError("The project has no images yet. Add some, then retrain.")

    extractor = Extractor(project)
    if wait_for_features:
        feature_set: FeatureSet | None = _fill(project, extractor, None, progress)
    elif training.image_ids:
        urgent = {hashes[key] for key in (*training.image_ids, *test.image_ids)}
        feature_set = _fill(project, extractor, urgent, progress)
    else:
        feature_set = extractor.frozen_set()
    if feature_set is None:
        return _Learned([NOTHING_TO_TRAIN_ON])
    cache = extractor.cache(feature_set)
    ready = _cached(hashes, cache)
    rated = set(training.image_ids)
    # `ready` is in the project's random order.
    training = training.among(
        set(islice((k for k in ready if k in rated), MOST_TRAINED_ON))
    ).taught()
    if not training.image_ids:
        by_names = choose and project.settings().selector == "addl"
        if by_names and (names := extractor.names(attribute_ids)) is not None:
            ranking = choosing.by_the_names(project, cache, ready, names)
            return _Learned(
                ["There is no model yet, so the attributes' names chose some images."],
                None,
                ranking,
            )
        return _Learned([NOTHING_TO_TRAIN_ON])

    tuning = fine_tuning.attempt(project, extractor, feature_set, ready, training, progress)
    if tuning.feature_set:
        feature_set, cache = tuning.feature_set, extractor.cache(tuning.feature_set)
        ready = _cached(ready, cache)  # a file may have been lost since its frozen features
        training = training.among(ready).taught()

    model = _train(project, extractor, cache, ready, training, tuning.seen, progress)
    survey = Survey.take(model, cache, ready, progress)
    with project.read() as session:
        fair = test.among(holdout.scorable(session, training.image_ids))
    row = keep(
        project, model, survey, training, fair.among(ready).of(training.attribute_ids), cache
    )
    notes = _describe(row, len(hashes) - len(ready), len(test.image_ids) - len(fair.image_ids))
    notes.append(tuning.note)
    if not choose:
        return _Learned(notes, row, [], feature_set)
    progress("Choosing the next images", 0, 0)
    return _Learned(notes, row, choosing.by_the_model(project, survey, training), feature_set)


def _cached(hashes: dict[int, str], cache: FeatureCache) -> dict[int, str]:
    cached = cache.keys()
    return {key: sha256 for key, sha256 in hashes.items() if sha256 in cached}


def _fill(
    project: Project, extractor: Extractor, urgent: set[str] | None, progress: Progress
) -> FeatureSet:
    progress("Checking the features", 0, 0)
    with ledger.lock(project, JobKind.FEATURES):  # the worker gives way to a retrain
        only = None
        if urgent is not None:
            only = extractor.lacking(extractor.frozen_set(), sorted(urgent))[:URGENT_FEATURES]
        return extractor.fill_frozen(only, progress)


def _train(
    project: Project,
    extractor: Extractor,
    cache: FeatureCache,
    ready: dict[int, str],
    training: Examples,
    tuned_on: Collection[int],
    progress: Progress,
) -> Model:
    with project.read() as session:
        outside_hold_out = set(session.scalars(select(Image.id).where(Image.split == Split.TRAIN)))
    unrated = outside_hold_out.difference(training.image_ids)
    sample = [sha256 for key, sha256 in ready.items() if key in unrated][:UNRATED_SAMPLE]
    progress("Training", 0, 0)
    settings = project.settings()
    data = TrainingData(
        cache.read([ready[key] for key in training.image_ids]),
        training.targets,
        unrated=cache.read(sample) if sample else None,
        names=extractor.names(training.attribute_ids),
        groups=training.groups,
        unseen=np.array([key not in tuned_on for key in training.image_ids]),
    )
    return Model.train(
        data, METHODS[settings.method], settings.seed, lambda *steps: progress("Training", *steps)
    )


def _describe(model: TrainedModel, without_features: int, unfair: int) -> list[str]:
    notes = [f"Trained on {counted(model.trained_on, 'image')} ({model.device})."]
    if model.trained_on == MOST_TRAINED_ON:
        notes.append("That is the most, so they were drawn at random from the rated ones.")
    if (macro_f1 := model.details["scores"]["macro_f1"]) is None:
        notes.append("The hold-out has no labels to score it on yet.")
    else:
        notes.append(f"Macro-F1 is {macro_f1:.3f} on {counted(model.scored_on, 'hold-out image')}.")
    if without_features:
        notes.append(f"It left out {counted(without_features, 'image')} without features.")
    if unfair:
        notes.append(
            f"Not scored: {counted(unfair, 'hold-out image')} in groups that were given after "
            "training on them had begun."
        )
    return notes
