"""Opening an audit: the model's labels and their order are frozen, and the sample is drawn."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, delete, func, insert, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress
from annotator.base.text import counted
from annotator.crowd.people import permissions
from annotator.crowd.queue import holdout, rounds
from annotator.crowd.record import audits, frozen_strengths
from annotator.crowd.record.unchecked_labels import count_unchecked
from annotator.crowd.transactions import change_labels, pending, read_complete_labels
from annotator.project import Project
from annotator.project.attributes import load_attribute_ids, load_attributes
from annotator.project.settings import load_settings
from annotator.project.trained_models import Predictions, latest_model
from db.arrays import load_ids, load_integers
from db.parameters import IMAGE
from db.tables import Audit, AuditImage, Consensus, Image, TrainedModel, User
from db.vocabulary import AuditState, ImageState, Split
from learning.finishing.audit_design import draw_sample, risk_of_next_audit
from learning.finishing.planning import AuditPlan, ErrorProfile, plan_audit

DEFAULT_MAX_ERROR = 0.05
HIGHEST_MAX_ERROR = 0.5
UNSEEN_SHARE = 0.1  # an audit's risk is spent for good, so it must not miss much of the pool
_ROWS_AT_ONCE = 5000

# An image that was removed since the draw leaves a row without one.
_FREEZE = insert(AuditImage).values(
    image_id=select(Image.id).where(Image.id == IMAGE).scalar_subquery(),
    strengths=bindparam("frozen"),
)


@dataclass(frozen=True)
class Candidates:
    """The unrated images outside the test sample that the latest model has labels for."""

    model: TrainedModel
    attribute_ids: list[int]
    image_ids: NDArray[np.int64]  # (U,)
    confidence: NDArray[np.float32]  # (U,)
    strengths: NDArray[np.int32]  # (U, A), as they are frozen
    unpredicted: int  # would be candidates too, but the model has not seen them
    images: int  # N: the usable images, less the `unchecked`
    unchecked: int  # images that hold only imported labels or an admin's
    last_image_id: int
    risk: float
    affordable: int | None  # images that the budget has room for

    def plan(self, max_error: float) -> AuditPlan:
        """Plan an audit that allows this share of wrong images."""
        if not 0 < max_error <= HIGHEST_MAX_ERROR:
            raise FivefoldError(
                f"The share of images that may be wrong lies above 0 and up to "
                f"{HIGHEST_MAX_ERROR}, so it cannot be {max_error:g}. For 5%, give 0.05."
            )
        return plan_audit(
            ErrorProfile.of(self.confidence), self.images, max_error, self.risk, self.affordable
        )

    def refusal(self, planned: AuditPlan) -> str | None:
        """The reason not to open this audit, if there is one. Its risk would be spent for good."""
        if self.unpredicted > UNSEEN_SHARE * planned.design.candidates:
            return (
                f"The model has not seen {counted(self.unpredicted, 'unrated image')}, which "
                "people would have to rate. Retrain, and then open the audit."
            )
        if not round(planned.labelled):
            return (
                "So few images are left, for so small a share of errors, that an audit would "
                "leave the model nothing to label. Allow more errors, or have the rest rated."
            )
        if self.affordable is not None and self.affordable < planned.design.sample:
            return (
                f"The audit needs {counted(planned.design.sample, 'image')} rated, and the budget "
                f"has room for {self.affordable:,}. Raise the budget in the settings."
            )
        return None


def checked_max_error(given: float | None, live_audit: Audit | None) -> float:
    """The live audit's share, or else the given one or the default. Refuses to change the first."""
    if live_audit is None:
        return DEFAULT_MAX_ERROR if given is None else given
    if given not in (None, live_audit.max_error):
        raise FivefoldError(
            f"The audit was opened with --max-error {live_audit.max_error:g}, which cannot "
            "change. Leave the option out, or end the audit with --discard."
        )
    return live_audit.max_error


def open_audit(
    project: Project,
    max_error: float = DEFAULT_MAX_ERROR,
    by: User | None = None,
    progress: Progress = no_progress,
) -> None:
    """Freeze the model's labels, draw the audit's sample and put it in the queue.

    Until its last transaction the audit is a draft, which nothing reads and which spends no risk.
    """
    if by:
        permissions.require_admin(by)
    pending.apply(project, progress)  # so that an undo that was cut short is no reason to refuse
    holdout.bring_up_to_date(project)
    with read_complete_labels(project) as session:
        candidates, settings = load_candidates(project, session), load_settings(session)
    planned = candidates.plan(max_error)
    if refusal := candidates.refusal(planned):
        raise FivefoldError(f"No audit was opened. {refusal}")
    design = planned.design
    audit = Audit(
        model_id=candidates.model.id,
        attribute_ids=candidates.attribute_ids,
        max_error=max_error,
        risk=design.risk,
        images=candidates.images,
        unchecked=candidates.unchecked,
        candidates=design.candidates,
        sample=design.sample,
        last_image_id=candidates.last_image_id,
    )
    with project.write() as session:
        session.add(audit)
    # Unrelated to any other draw, and yet the same if a backup is restored to try one's luck again.
    seed = hashlib.sha256(f"audit {settings.project_id} {candidates.model.id}".encode()).digest()
    _freeze(project, audit, candidates, np.random.default_rng(list(seed)), progress)

    with change_labels(project, progress) as session:
        risk, attribute_ids = (
            _risk_for_next_audit(session, candidates.model),
            load_attribute_ids(session),
        )
        if (risk, attribute_ids) != (audit.risk, audit.attribute_ids):
            raise FivefoldError("The project changed while the audit was being opened. Try again.")
        rounds.close_replaceable(session)
        audits.change_state(session, session.get_one(Audit, audit.id), AuditState.OPEN, by=by)
    _clear_drafts(project)


def load_candidates(project: Project, session: Session) -> Candidates:
    """Load the images that an audit could leave to the model.

    Raises if no audit could be opened now, and says what to do about it.
    """
    model = latest_model(session)
    if model is None:
        raise FivefoldError("There is no model yet. Have a few rounds rated, and retrain.")
    risk, predictions = _risk_for_next_audit(session, model), Predictions.load(project, model)
    column_of = {
        int(attribute_id): column for column, attribute_id in enumerate(predictions.attribute_ids)
    }
    attributes = load_attributes(session)
    if lacking := [f'"{each.name}"' for each in attributes if each.id not in column_of]:
        raise FivefoldError(
            f"The model has not learnt {', '.join(lacking)}. Have some images rated for that, and "
            "retrain."
        )

    unrated = select(Image.id).where(Image.raters == 0, Image.split != Split.TEST)
    free = Image.state == ImageState.POOL, rounds.is_replaceable()  # an OR would use no index
    unrated_ids = np.concatenate([load_ids(session, unrated.where(each)) for each in free])
    columns = [column_of[each.id] for each in attributes]
    probabilities = predictions.probabilities[:, columns]
    strengths = predictions.strengths[:, columns]
    finite = np.isfinite(probabilities + strengths).all(axis=1)
    rows = np.isin(predictions.image_ids, unrated_ids) & finite
    if not rows.any():
        raise FivefoldError(
            "The model has no labels for the unrated images. Retrain, so that it sees them."
            if len(unrated_ids)
            else "No unrated image is left for the model to label."
        )
    image_ids, attribute_ids = predictions.image_ids[rows], [each.id for each in attributes]
    millionths = frozen_strengths.freeze(probabilities[rows], strengths[rows])
    _mask_settled_labels(session, millionths, image_ids, attribute_ids)

    is_usable = Image.state != ImageState.UNUSABLE
    totals = select(func.count().filter(is_usable), func.max(Image.id))
    usable, last_image_id = session.execute(totals).one()
    unchecked = count_unchecked(session, is_usable).wholly
    return Candidates(
        model=model,
        attribute_ids=attribute_ids,
        image_ids=image_ids,
        confidence=predictions.confidence[rows],
        strengths=millionths,
        unpredicted=len(unrated_ids) - len(image_ids),
        images=usable - unchecked,
        unchecked=unchecked,
        last_image_id=last_image_id,
        risk=risk,
        affordable=_affordable_images(session),
    )


def _risk_for_next_audit(session: Session, model: TrainedModel) -> float:
    """The risk that an audit of this model may take. Raises if it may not be audited now."""
    if audits.live_audit(session):
        raise FivefoldError("The project already has an audit. Discard it before opening another.")
    earlier = audits.opened_audits(session)
    if any(audit.model_id >= model.id for audit in earlier):
        raise FivefoldError(
            "This model has had its audit, and drawing again until one passes would void the "
            "promise. Retrain, and audit the new model."
        )
    return risk_of_next_audit(len(earlier))


def _mask_settled_labels(
    session: Session,
    millionths: NDArray[np.int32],
    image_ids: NDArray[np.int64],
    attribute_ids: list[int],
) -> None:
    """Mark in `millionths` the labels that are imported or decided, and so not the model's."""
    unfinished = select(Image.id).where(Image.state.in_([ImageState.POOL, ImageState.OPEN]))
    settled = select(Consensus.image_id, Consensus.attribute_id).where(
        Consensus.image_id.in_(unfinished), Consensus.label.is_not(None)
    )
    cells = load_integers(session, settled)
    for column, attribute_id in enumerate(attribute_ids):
        rows = np.isin(image_ids, cells[cells[:, 1] == attribute_id, 0])
        millionths[rows, column] = frozen_strengths.NOT_THE_MODELS


def _affordable_images(session: Session) -> int | None:
    """How many images the budget has room for, once unstarted ones close; None without one."""
    settings = load_settings(session)
    if (left := rounds.budget_left(session, settings)) is None:
        return None
    freed = select(func.coalesce(func.sum(Image.ratings_needed), 0)).where(rounds.is_replaceable())
    return max(0, (left + session.scalars(freed).one()) // settings.raters)


def _clear_drafts(project: Project) -> None:
    """Drop the frozen rows of openings that were cut short. None of those can open any more."""
    with project.read() as session:
        drafts = session.scalars(select(Audit).where(Audit.state == AuditState.DRAFT)).all()
    for draft in drafts:
        for start in range(0, draft.candidates, _ROWS_AT_ONCE):
            rows = (AuditImage.audit_id == draft.id) & (AuditImage.rank < start + _ROWS_AT_ONCE)
            with project.write_batch() as session:
                session.execute(delete(AuditImage).where(rows))


def _freeze(
    project: Project,
    audit: Audit,
    candidates: Candidates,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """Draw the sample, and store each candidate's rank and strengths in batches."""
    order, places = draw_sample(candidates.confidence, audit.sample, rng)
    sample = set(places.tolist())
    for start in range(0, len(order), _ROWS_AT_ONCE):
        progress("Freezing the model's labels", start, len(order))
        rows = [
            {
                "audit_id": audit.id,
                "rank": rank,
                "image": int(candidates.image_ids[row]),
                "frozen": candidates.strengths[row].tobytes(),
                "sampled": rank in sample,
            }
            for rank, row in enumerate(order[start : start + _ROWS_AT_ONCE], start)
        ]
        with project.write_batch() as session:
            session.connection().execute(_FREEZE, rows)
