"""Where a project stands, for the `status` command and the admin's pages."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from annotator import linked
from annotator.attributes import load_attributes
from annotator.catalogue import names_of
from annotator.crowd import accounts, rounds, state, stuck, studies
from annotator.crowd.agreement import current_alpha
from annotator.crowd.audits import record as audits
from annotator.crowd.audits.promises import Promise, is_model_labelled, promise, require_whole
from annotator.crowd.exclusion import reopened_notice
from annotator.crowd.groups import ignored_groups_notice
from annotator.errors import FivefoldError
from annotator.jobs import ledger
from annotator.project import Project
from annotator.settings import load_settings
from annotator.trained import latest_model
from db.tables import Attribute, Consensus, Image, TrainedModel, User
from db.vocabulary import DISPUTED, AuditState, ImageState, JobKind, JobState, Source, Split


@dataclass(frozen=True)
class Counts:
    images: int
    states: dict[str, int]
    model_labelled: int  # of the finished images
    splits: dict[str, int]
    disputes: dict[str, int]  # images at each step
    ratings: int
    ratings_needed: int
    budget: int | None
    raters: int  # people who can be expected to rate
    idle_admins: int  # who could rate, and have not
    raters_per_image: int
    round: int | None
    round_unfinished: int  # open images of this round and earlier ones, less those drawn ahead
    awaits_retrain: bool  # the model's picks are all taken

    @property
    def finished_by_people(self) -> int:
        return self.states[ImageState.FINISHED] - self.model_labelled


@dataclass(frozen=True)
class AttributeStatus:
    name: str
    settled: int  # by people, as are the positives
    positive: int
    alpha: float | None
    model_labels: int


@dataclass(frozen=True)
class AttributeScore:
    name: str
    precision: float | None
    recall: float | None
    f1: float | None
    positives: int


@dataclass(frozen=True)
class ModelStatus:
    trained_at: str
    device: str
    trained_on: int
    scored_on: int
    macro_f1: float | None
    micro_f1: float | None
    cell_accuracy: float | None
    attributes: list[AttributeScore]


@dataclass(frozen=True)
class AuditStatus:
    accepted: bool
    max_error: float
    sample: int
    unrated: int  # of the sample
    unopened: int  # of the rest, once it is accepted
    promise: Promise | None  # once every accepted label is written


@dataclass(frozen=True)
class Status:
    counts: Counts
    attributes: list[AttributeStatus]
    model: ModelStatus | None
    audit: AuditStatus | None
    stuck: dict[str, str]  # why, by file
    notices: list[str]


def status(project: Project) -> Status:
    counts, notices = count(project), failures(project)
    with project.read() as session:
        attributes = _attribute_statuses(session)
        model = latest_model(session)
        model_status = _model_status(session, model) if model else None
        stuck_images = stuck.find_stuck(session)
        notices += filter(None, [ignored_groups_notice(session), reopened_notice(session)])
        notices += filter(None, [linked.notice(session)])
        audit = _audit_status(session)
        notices += _audit_notices(session, model)
    names = names_of(project, [item.image.id for item in stuck_images])
    why = {names[item.image.id]: item.why for item in stuck_images}
    return Status(counts, attributes, model_status, audit, why, notices)


def count(project: Project) -> Counts:
    state.meet_deadlines(project)
    with project.read() as session:
        settings, current = load_settings(session), rounds.current_round(session)
        states: Counter[str] = Counter()
        splits: Counter[str] = Counter()
        ratings = needed = 0
        tally = select(
            Image.state,
            Image.split,
            func.count(),
            func.sum(Image.ratings_given),
            func.sum(Image.ratings_needed),
        ).group_by(Image.state, Image.split)
        for image_state, split, images, given, wanted in session.execute(tally):
            states[image_state] += images
            splits[split] += images
            ratings, needed = ratings + given, needed + wanted
        steps = (
            select(Consensus.standing, func.count(distinct(Consensus.image_id)))
            .join(Image)
            .where(Image.state == ImageState.DISPUTED)
            .group_by(Consensus.standing)
        )
        at_step = dict(session.execute(steps).all())
        workforce = set(session.scalars(select(User.id).where(stuck.takes_part())))
        unfinished = select(func.count()).where(rounds.is_unfinished(current))
        guessed = select(func.count()).where(
            Image.state == ImageState.FINISHED, is_model_labelled()
        )
        return Counts(
            images=states.total(),
            states={word.value: states[word] for word in ImageState},
            model_labelled=session.scalars(guessed).one(),
            splits={word.value: splits[word] for word in Split},
            disputes={step.value: at_step.get(step, 0) for step in DISPUTED},
            ratings=ratings,
            ratings_needed=needed,
            budget=settings.budget,
            raters=len(workforce) + studies.places_left(session),
            idle_admins=sum(admin.id not in workforce for admin in accounts.admins(project)),
            raters_per_image=settings.raters,
            round=current.number if current else None,
            round_unfinished=session.scalars(unfinished).one(),
            awaits_retrain=states[ImageState.POOL] > 0 and rounds.awaits_retrain(session),
        )


def failures(project: Project) -> list[str]:
    """Why the last retrain, or the last computing of features, failed."""
    retrain = ledger.latest(project, JobKind.RETRAIN)
    features = ledger.latest(project, JobKind.FEATURES)
    notices = []
    if retrain and retrain.state is JobState.FAILED:
        notices.append(
            f"The last retrain failed, and left the model and the queue as they were. "
            f"{retrain.outcome}"
        )
    retried = retrain and retrain.ended_at and features and retrain.ended_at > features.requested_at
    if features and features.state is JobState.FAILED and not retried:
        notices.append(f"Features could not be computed; rating goes on. {features.outcome}")
    return notices


def _attribute_statuses(session: Session) -> list[AttributeStatus]:
    peoples = Consensus.source != Source.MODEL
    kinds = peoples, peoples & Consensus.label.is_(True), Consensus.source == Source.MODEL
    unusable = select(Image.id).where(Image.state == ImageState.UNUSABLE)
    tally = (
        select(Consensus.attribute_id, *(func.count().filter(kind) for kind in kinds))
        .where(Consensus.image_id.not_in(unusable))
        .group_by(Consensus.attribute_id)
    )
    labels, statuses = {key: counts for key, *counts in session.execute(tally)}, []
    for attribute in load_attributes(session):
        settled, positive, by_model = labels.get(attribute.id, (0, 0, 0))
        alpha = current_alpha(session, attribute.id)
        statuses.append(AttributeStatus(attribute.name, settled, positive, alpha, by_model))
    return statuses


def _audit_status(session: Session) -> AuditStatus | None:
    if (audit := audits.live_audit(session)) is None:
        return None
    images = select(func.count(Image.id))
    unrated = images.where(audits.is_sampled(), Image.state.in_([ImageState.POOL, ImageState.OPEN]))
    unopened = images.where(Image.state == ImageState.POOL, audits.is_accepted())
    return AuditStatus(
        accepted=audit.state is AuditState.ACCEPTED,
        max_error=audit.max_error,
        sample=audit.sample,
        unrated=session.scalars(unrated).one(),
        unopened=session.scalars(unopened).one(),
        promise=None if audits.audit_behind(session) else promise(session),
    )


def _audit_notices(session: Session, model: TrainedModel | None) -> list[str]:
    notices, step = [], audits.last_step(session)
    # A cancellation is old news once there is a new model to audit.
    if step and step.why and (step.state is AuditState.OPEN or (model and model.at <= step.at)):
        notices.append(step.why)
    try:
        require_whole(session)
    except FivefoldError as unfinished:
        notices.append(str(unfinished))
    return notices


def _model_status(session: Session, model: TrainedModel) -> ModelStatus:
    scores = model.details["scores"]
    names = [session.get_one(Attribute, key).name for key in model.details["attribute_ids"]]
    columns = [scores[name] for name in ("precision", "recall", "f1", "positives")]
    return ModelStatus(
        trained_at=model.at.isoformat(timespec="seconds"),
        device=model.device,
        trained_on=model.trained_on,
        scored_on=model.scored_on,
        macro_f1=scores["macro_f1"],
        micro_f1=scores["of1"],
        cell_accuracy=scores["cell_accuracy"],
        attributes=[AttributeScore(*row) for row in zip(names, *columns, strict=True)],
    )
