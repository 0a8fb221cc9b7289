"""Retraining: features, a new model, its hold-out scores and the next round.

Nothing counts until the last transaction, so a retrain that fails or is killed leaves the
last model and the queue as they were.
"""

import secrets
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from annotator import clock
from annotator.crowd import holdout, rounds, state
from annotator.crowd.groups import ignored_groups_notice
from annotator.errors import FivefoldError
from annotator.jobs import examples, ledger
from annotator.jobs.examples import Examples
from annotator.jobs.features import Extractor
from annotator.progress import Progress, unwatched
from annotator.project import Project
from annotator.text import counted
from annotator.trained import WEIGHTS_FILE, Predictions
from db.tables import FeatureSet, Image, Job, TrainedModel
from db.vocabulary import ImageState, JobKind, Split
from learning import metrics
from learning.features.cache import FeatureCache, MissingFeaturesError
from learning.models import cnn_rnn
from learning.selectors.contract import Pool
from learning.selectors.registry import SELECTORS

EMBEDDING_SAMPLE = 2000
# A retrain that does not wait for all features still computes this many, of rated images.
URGENT_FEATURES = 256


@dataclass(frozen=True)
class Retrained:
    model: TrainedModel | None  # None when there was nothing to train on
    summary: str


@dataclass(frozen=True)
class _Survey:
    """Every image that has features, as the new model sees it."""

    row_of: dict[int, int]  # by image id, in the order of the rows
    vectors: NDArray[np.float32]  # (N, D)
    probabilities: NDArray[np.float32]  # (N, A)

    def rows(self, image_ids: list[int]) -> NDArray[np.intp]:
        return np.array([self.row_of[key] for key in image_ids if key in self.row_of], np.intp)


def retrain(
    project: Project,
    *,
    open_round: bool = True,
    wait_for_features: bool = True,
    progress: Progress = unwatched,
    queued: Job | None = None,
) -> Retrained:
    with ledger.running(project, JobKind.RETRAIN, progress, queued=queued) as run:
        attribute_ids = [attribute.id for attribute in project.require_attributes()]
        state.meet_deadlines(project)
        holdout.bring_up_to_date(project)
        with project.read() as session:
            listing = select(Image.id, Image.sha256).where(Image.drawn).order_by(Image.shuffle)
            hashes = dict(session.execute(listing).all())
            training = examples.for_training(session, attribute_ids)
            test = examples.for_scoring(session, attribute_ids)
        if not hashes:
            raise FivefoldError("The project has no images yet. Add some, then retrain.")

        model, notes = None, ["There was nothing to train on yet."]
        ranking: list[rounds.Choice] = []
        if wait_for_features or training.image_ids:
            rated = {*training.image_ids, *test.image_ids}
            urgent = None if wait_for_features else {hashes[key] for key in rated}
            feature_set, cache = _features(project, urgent, run.progress)
            cached = cache.keys()
            ready = {key: sha256 for key, sha256 in hashes.items() if sha256 in cached}
            training = training.among(ready)
            if training.image_ids:
                try:
                    network = _train(project, cache, ready, training, run.progress)
                    survey = _survey(network, cache, ready, run.progress)
                except MissingFeaturesError as error:
                    raise FivefoldError(str(error)) from error
                with project.read() as session:
                    fair = test.among(holdout.scorable(session, training.image_ids))
                model = _keep(project, network, survey, attribute_ids, training, fair.among(ready))
                model.feature_set_id = feature_set.id
                notes = _describe(model, without_features=len(hashes) - len(ready))
                if unfair := len(test.image_ids) - len(fair.image_ids):
                    notes.append(
                        f"Not scored: {counted(unfair, 'hold-out image')} in groups that were "
                        "given after training on them had begun."
                    )
                if open_round:
                    run.progress("Choosing the next images", 0, 0)
                    ranking = _rank(project, survey, training)

        with project.write() as session:
            if model:
                session.add(model)
                session.flush()
            if open_round:
                number, size = rounds.open_round(session, ranking, model.id if model else None)
                notes.append(
                    f"Round {number} is open, with {counted(size, 'new image')}."
                    if size
                    else "No image was opened: the pool or the budget is used up."
                )
            summary = " ".join(filter(None, [*notes, ignored_groups_notice(session)]))
            run.finish(session, summary)
        return Retrained(model, summary)


def _features(
    project: Project, urgent: set[str] | None, progress: Progress
) -> tuple[FeatureSet, FeatureCache]:
    progress("Checking the features", 0, 0)
    with ledger.lock(project, JobKind.FEATURES):  # the worker gives way to a retrain
        extractor, only = Extractor(project), None
        if urgent is not None:
            only = [sha256 for sha256 in extractor.missing() if sha256 in urgent][:URGENT_FEATURES]
        feature_set = extractor.fill(only, progress)
    return feature_set, extractor.cache(feature_set)


def _train(
    project: Project,
    cache: FeatureCache,
    ready: dict[int, str],
    training: Examples,
    progress: Progress,
) -> cnn_rnn.Model:
    with project.read() as session:
        outside_hold_out = set(session.scalars(select(Image.id).where(Image.split == Split.TRAIN)))
    unrated = outside_hold_out.difference(training.image_ids)
    sample = [sha256 for key, sha256 in ready.items() if key in unrated][:EMBEDDING_SAMPLE]
    progress("Training", 0, 0)
    return cnn_rnn.train(
        cache.read([ready[key] for key in training.image_ids]),
        training.targets,
        pool=cache.read(sample) if sample else None,
        seed=project.settings().seed,
        progress=lambda done, total: progress("Training", done, total),
    )


def _survey(
    network: cnn_rnn.Model, cache: FeatureCache, ready: dict[int, str], progress: Progress
) -> _Survey:
    row_of_hash = {sha256: row for row, sha256 in enumerate(ready.values())}
    rows, vectors, probabilities = [], [], []
    for keys, features in cache.batches(row_of_hash):
        rows += [row_of_hash[key] for key in keys]
        vectors.append(network.embed(features))
        probabilities.append(network.predict(features))
        progress("Predicting", len(rows), len(ready))
    # Chunks come in no set order, and the same project must choose the same images.
    order = np.argsort(rows)
    row_of = {key: row for row, key in enumerate(ready)}
    return _Survey(row_of, np.concatenate(vectors)[order], np.concatenate(probabilities)[order])


def _keep(
    project: Project,
    network: cnn_rnn.Model,
    survey: _Survey,
    attribute_ids: list[int],
    training: Examples,
    test: Examples,
) -> TrainedModel:
    """Write the model's files into a new folder, and return the row that will point to it."""
    folder = project.models_folder / f"{clock.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    network.save(folder / WEIGHTS_FILE)
    image_ids = np.array(list(survey.row_of), np.int64)
    taught = training.targets.known.any(axis=0)  # of any other attribute, it can only say 0.5
    taught_ids = np.array(attribute_ids, np.int64)[taught]
    Predictions(image_ids, taught_ids, survey.probabilities[:, taught]).save(folder)
    predicted = survey.probabilities[survey.rows(test.image_ids)]
    scores = metrics.score(test.targets.labels, predicted, test.targets.known & taught)
    return TrainedModel(
        folder=folder.name,
        at=clock.now(),
        device=network.device,
        trained_on=len(training.image_ids),
        scored_on=len(test.image_ids),
        details={"attribute_ids": attribute_ids, "order": network.order, "scores": asdict(scores)},
    )


def _rank(project: Project, survey: _Survey, training: Examples) -> list[rounds.Choice]:
    settings = project.settings()
    with project.read() as session:
        free = (Image.state == ImageState.POOL) | rounds.is_replaceable()
        usable = (Image.split == Split.TRAIN) & (Image.state != ImageState.UNUSABLE)
        images = session.execute(select(Image.id, free).where(usable).order_by(Image.shuffle)).all()
    pool = Pool(
        survey.vectors,
        survey.probabilities,
        candidates=survey.rows([key for key, is_free in images if is_free]),
        covered=survey.rows([key for key, is_free in images if not is_free]),
        rated=survey.rows(training.image_ids),
        targets=training.targets,
    )
    rng = np.random.default_rng([settings.seed, len(training.image_ids)])
    picks = SELECTORS[settings.selector].select(pool, rounds.plan_size(settings), rng)
    image_ids = list(survey.row_of)
    return [rounds.Choice(image_ids[row], settings.selector) for row in picks]


def _describe(model: TrainedModel, without_features: int) -> list[str]:
    notes = [f"Trained on {counted(model.trained_on, 'image')} ({model.device})."]
    if (macro_f1 := model.details["scores"]["macro_f1"]) is None:
        notes.append("The hold-out has no labels to score it on yet.")
    else:
        notes.append(f"Macro-F1 is {macro_f1:.3f} on {counted(model.scored_on, 'hold-out image')}.")
    if without_features:
        notes.append(f"It left out {counted(without_features, 'image')} without features.")
    return notes
