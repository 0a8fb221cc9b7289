"""Retraining: a new model, its hold-out scores and the next round.

Nothing counts until the last transaction, so a retrain that fails or is killed leaves the
last model, its feature set and the queue as they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.crowd.queue import holdout, rounds
from annotator.crowd.queue.groups import ignored_groups_notice
from annotator.features.extractor import explained
from annotator.jobs import ledger
from annotator.jobs.child_process import run_apart
from annotator.project import Project
from annotator.project.trained_models import hold_out_scores, macro_f1_coverage
from annotator.training import choosing, fine_tuning, pruning, round_news
from annotator.training.keeping import keep
from annotator.training.material import Material, gather
from annotator.training.survey import Survey
from db.tables import FeatureSet, Job, TrainedModel
from db.vocabulary import JobKind
from learning.device_choice import DeviceChoice
from learning.features.cache import MissingFeaturesError
from learning.models.model import Model
from learning.models.registry import METHODS

NOTHING_TO_TRAIN_ON = "There was nothing to train on yet."
CHOSEN_BY_NAMES = "There is no model yet, so the attributes' names chose some images."


@dataclass(frozen=True)
class Retrained:
    model: TrainedModel | None  # None when there was nothing to train on
    summary: str


@dataclass(frozen=True)
class _Learned:
    notes: Sequence[str]
    ranking: Sequence[rounds.Choice] | None  # None if no round is to be opened
    model: TrainedModel | None = None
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
    """Without `train`, it only lets the attributes' names improve a random first round."""

    def learn(progress: Progress) -> _Learned:
        material = gather(project, wait_for_features, progress)
        if train and material and material.training.image_ids:
            with material.extractor.on_device():
                return _train(project, material, open_round, progress)
        return _by_names(project, material) if open_round else _Learned([NOTHING_TO_TRAIN_ON], None)

    with ledger.running(project, JobKind.RETRAIN, progress, queued=queued) as run, explained():
        pruning.clear_after_retrains(project)
        try:
            try:
                learned = learn(run.progress)
            except MissingFeaturesError:
                learned = learn(run.progress)  # what proved damaged is computed afresh
            return _commit(project, run, learned)
        except MissingFeaturesError as error:
            raise FivefoldError(str(error)) from error
        finally:
            pruning.clear_after_retrains(project)


def retrain_isolated(project: Project, *, open_round: bool, progress: Progress = unwatched) -> str:
    """Retrain for a process that lives on, such as a notebook's, and return the summary.

    A GPU's error would stay in that process, so a retrain that may use one runs in a child.
    """
    work = partial(_summary_of_retrain, open_round=open_round)
    if DeviceChoice(project.settings().device).sees_a_gpu():
        return run_apart(project, work, progress)
    return work(project, progress=progress)


def _summary_of_retrain(project: Project, open_round: bool, progress: Progress) -> str:
    return retrain(project, open_round=open_round, progress=progress).summary


def _by_names(project: Project, material: Material | None) -> _Learned:
    if material and material.settings.selector == "addl":
        names = material.extractor.names([attribute.id for attribute in material.attributes])
        if names is not None:
            ranking = choosing.by_the_names(
                project, material.settings, material.cache, material.hashes, names
            )
            return _Learned([CHOSEN_BY_NAMES], ranking)
    return _Learned([NOTHING_TO_TRAIN_ON], ranking=())


def _train(project: Project, material: Material, choose: bool, progress: Progress) -> _Learned:
    tuning = fine_tuning.attempt(project, material, progress)
    if tuning.feature_set:
        material = material.within(tuning.feature_set)
    settings, training = material.settings, material.training
    progress("Training", 0, 0)
    model = Model.train(
        material.training_data(project, tuning.seen),
        METHODS[settings.method],
        settings.seed,
        partial(progress, "Training"),
    )
    survey = Survey.take(model, material.cache, material.hashes, progress)
    with project.read() as session:
        fair = material.test.among(holdout.scorable(session, training.image_ids))
    scored = fair.among(material.hashes).of(training.attribute_ids)
    row = keep(project, model, survey, material, scored)

    ranking = None
    if choose:
        progress("Choosing the next images", 0, 0)
        ranking = choosing.by_the_model(project, settings, survey, training)
    notes = _describe(row, material, len(material.test.image_ids) - len(fair.image_ids))
    return _Learned([*notes, tuning.note], ranking, row, material.feature_set)


def _commit(project: Project, run: ledger.Run, learned: _Learned) -> Retrained:
    model, notes = learned.model, list(learned.notes)
    with project.write() as session:
        if model and learned.feature_set:
            feature_set = session.merge(learned.feature_set)
            session.flush()
            model.feature_set_id = feature_set.id
            session.add(model)
            session.flush()
        if learned.ranking is not None:
            number, size = rounds.open_round(session, learned.ranking, model.id if model else None)
            notes.append(round_news.announce(number, size))
        summary = " ".join(filter(None, [*notes, ignored_groups_notice(session)]))
        run.finish(session, summary)
    return Retrained(model, summary)


def _describe(model: TrainedModel, material: Material, unfair: int) -> list[str]:
    device, why_no_gpu = material.extractor.device.find()
    where = f"{device}, because {why_no_gpu}" if why_no_gpu else device
    notes = [f"Trained on {counted(model.trained_on, 'image')} ({where})."]
    if material.is_capped:
        notes.append("That is the most, so they were drawn at random from the rated ones.")
    scores = hold_out_scores(model)
    if (macro_f1 := scores["macro_f1"]) is None:
        notes.append("The hold-out has no positive label to score it on yet.")
    else:
        notes.append(f"Macro-F1 is {macro_f1:.3f} on {counted(model.scored_on, 'hold-out image')}.")
        f1 = dict(zip(model.details["attribute_ids"], scores["f1"], strict=True))
        notes.append(
            macro_f1_coverage([(it.name, f1[it.id]) for it in material.attributes if it.id in f1])
        )
    if without_features := material.images - len(material.hashes):
        notes.append(
            f"It left out {counted(without_features, 'image')} that had no features at the time."
        )
    if unfair:
        notes.append(
            f"Not scored: {counted(unfair, 'hold-out image')} in groups that were given after "
            "training on them had begun."
        )
    return notes
