"""The live audit's report: its progress and what accepting it leads to, in figures and words."""

from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.desk import stuck
from annotator.crowd.finishing.promises import (
    Promise,
    errors_found,
    percent,
    promise,
    promise_for,
    share_at_most,
)
from annotator.crowd.queue import rounds
from annotator.crowd.record import audits
from annotator.crowd.record.audit_findings import (
    AttributeErrors,
    AuditFindings,
    count_newly_unchecked,
    load_findings,
)
from annotator.crowd.record.model_labels import count_model_labelled
from annotator.crowd.record.unchecked_labels import UncheckedCounts, count_unchecked
from annotator.crowd.transactions import read_labels
from annotator.project import Project
from annotator.project.attributes import load_attributes
from annotator.project.settings import load_settings
from db.tables import Audit, AuditImage, Image
from db.vocabulary import AuditState, ImageState, Split

UNBACKED = (
    "The audit does not back the model's labels. They stay, but nothing is guaranteed of them. "
    "To get a guarantee, undo the audit, have its images rated in full, and accept it again."
)

_UNFINISHED = (ImageState.POOL, ImageState.OPEN)
_IN_POOL = Image.state == ImageState.POOL
# In the negative, so that the images are looked up by id and not by an index on their state.
_MODEL_WOULD_FINISH = (
    Image.state.not_in([each for each in ImageState if each not in _UNFINISHED])
    & (Image.raters == 0)
    & (Image.split != Split.TEST)
)


@dataclass(frozen=True)
class BudgetShortfall:
    """How far the budget falls short of the images that people have yet to rate."""

    ratings: int  # that are lacking
    bound: int | None  # if the model labelled all that the budget leaves; None if it could not


@dataclass(frozen=True)
class AcceptanceResult:
    """The result of accepting the audit, whether it is accepted yet or not."""

    final_promise: Promise  # for when every image is finished
    rest: int  # images that people have yet to rate
    disputed: int  # images that are rated, and wait for a dispute to end
    sure_of: int  # images of the sample that lie before the cut
    misses: list[AttributeErrors]
    shortfall: BudgetShortfall | None
    gain: int  # more that the model would label, if the audit were accepted again

    @property
    def labelled(self) -> int:
        return self.final_promise.model_labelled

    @property
    def errors(self) -> int:
        return self.final_promise.audit_errors

    @property
    def bound(self) -> int | None:
        return self.final_promise.bound


@dataclass(frozen=True)
class AuditReport:
    """The live audit's progress and results, as the Finish page and the command show them."""

    audit: Audit
    images: int  # N, for a cut that is made now
    unrated: int
    stuck: int
    disputed: int
    unanswered: int  # images that count as errors for lack of a crowd label, disputes aside
    outcome: AcceptanceResult | None  # not before the sample is rated, or it could sway the raters
    promise: str | None  # once it is accepted, and every label is written
    unchecked: UncheckedCounts  # among the finished images
    why_withdrawn: str  # why an acceptance was taken back, if no admin did it

    @property
    def accepted(self) -> bool:
        return self.audit.state is AuditState.ACCEPTED

    @property
    def is_done(self) -> bool:
        """Whether every usable image that the audit covers is finished."""
        return bool(self.promise and self.outcome and not self.outcome.rest + self.outcome.disputed)

    @property
    def rated(self) -> int:
        return self.audit.sample - self.unrated

    @property
    def summary(self) -> str:
        audit, outcome = self.audit, self.outcome
        if outcome is None:
            return (
                f"The audit is open, for at most {percent(audit.max_error)} of "
                f"{counted(self.images, 'image')} wrong. It has "
                f"{counted(audit.sample, 'random image')}, with {self.unrated:,} to go."
            )
        left = work_left(outcome.rest, outcome.disputed)
        if self.accepted:
            return f"{self.promise or 'The labels are being written.'} {left}"
        if not outcome.labelled:
            return f"The audit is rated, and leaves the model nothing to label. {left}"
        return (
            f"The audit is rated. The model was sure enough of {outcome.sure_of:,} of its images, "
            f"and those hold {counted(outcome.errors, 'error')}. Accepting lets the model label "
            f"{counted(outcome.labelled, 'image')}. {left}\n\nOnce all are finished, you can say: "
            f"{outcome.final_promise.guarantee}"
        )

    @property
    def warnings(self) -> list[str]:
        notes = [self.why_withdrawn] if self.why_withdrawn else []
        if self.stuck:
            notes.append(
                f"The audit waits for {counted(self.stuck, 'stuck image')}. Find more raters. "
                "Or settle or set aside what is stuck on the overview, which counts as errors."
            )
        if (outcome := self.outcome) is None:
            return notes
        if outcome.bound is None:
            return [*notes, UNBACKED]
        if self.disputed:
            notes.append(
                f"Counted as errors while in dispute: {counted(self.disputed, 'image')} of the "
                "audit. Settling those may let the model label more."
            )
        if self.unanswered:
            notes.append(
                f"Counted as errors: {counted(self.unanswered, 'image')} of the audit, for being "
                "unusable, removed, decided against the raters' mean, or finished without a full "
                "set of blind ratings."
            )
        if outcome.gain:
            notes.append(f"Accepting again lets the model label {outcome.gain:,} more.")
        if rare := [f'"{each.attribute}"' for each in outcome.misses if each.at_risk]:
            notes.append(
                f"The promise is about images, and a rare attribute can vanish within it. The "
                f"model may miss over a third of the unrated images that show {', '.join(rare)}."
            )
        if outcome.shortfall:
            notes.append(self._short_of_budget(outcome.shortfall, outcome.final_promise.images))
        return notes

    def _short_of_budget(self, shortfall: BudgetShortfall, images: int) -> str:
        buys = "It cannot finish the dataset, however much the model labels."
        if shortfall.bound is not None:
            buys = (
                f"To finish within it the model would have to label more, and the bound would be "
                f"{counted(shortfall.bound, 'image')} ({share_at_most(shortfall.bound, images)})."
            )
        return (
            f"The budget is {counted(shortfall.ratings, 'rating')} short of the rest, which stays "
            f"unopened until you raise it. {buys}"
        )


def work_left(to_rate: int, disputed: int) -> str:
    """A sentence on what people still have to do among the images that an audit covers."""
    if not to_rate + disputed:
        return "Every image that the audit covers is finished."
    rating = f"People have {counted(to_rate, 'image')} left to rate."
    dispute = f"{counted(disputed, 'image')} {'is' if disputed == 1 else 'are'} in dispute."
    return " ".join(words for words, count in ((rating, to_rate), (dispute, disputed)) if count)


def report(project: Project) -> AuditReport | None:
    """Report on the live audit. None unless an audit is open or accepted."""
    with read_labels(project) as session:
        if (audit := audits.live_audit(session)) is None:
            return None
        lost = count_newly_unchecked(session, audit)
        findings = load_findings(session, audit, lost)
        known = audit.state is AuditState.ACCEPTED or not findings.unrated
        in_force = promise(session)
        step = audits.last_step(session)
        return AuditReport(
            audit=audit,
            images=audit.images - lost,
            unrated=findings.unrated,
            stuck=0 if known else stuck.count_stuck(session, audits.is_sampled()),
            disputed=findings.count(ImageState.DISPUTED),
            unanswered=findings.unanswered,
            outcome=_acceptance_result(session, audit, findings, in_force) if known else None,
            promise=in_force.sentence if in_force else None,
            unchecked=count_unchecked(session, Image.state == ImageState.FINISHED),
            why_withdrawn=step.why if step else "",
        )


def _acceptance_result(
    session: Session, audit: Audit, findings: AuditFindings, in_force: Promise | None
) -> AcceptanceResult:
    """Work out what acceptance leads to. `in_force` is the promise, if it is already made."""

    def count(*conditions: ColumnElement[bool]) -> int:
        covered = select(func.count(Image.id)).where(Image.id <= audit.last_image_id)
        return session.scalars(covered.where(*conditions)).one()

    accepted = audit.state is AuditState.ACCEPTED
    cut = audit.cut if accepted else findings.cut
    to_come, from_the_pool = _count_unlabelled(session, audit, audit.written, cut)
    gain, _ = _count_unlabelled(session, audit, cut, findings.cut)
    unopened = count(_IN_POOL) - from_the_pool
    names = {each.id: each.name for each in load_attributes(session)}
    if (expected := in_force) is None:
        errors = errors_found(session, audit) if accepted else findings.errors_before(cut)
        expected = promise_for(session, audit, count_model_labelled(session) + to_come, errors)
    return AcceptanceResult(
        final_promise=replace(expected, finished=expected.images),
        rest=count(Image.state.in_(_UNFINISHED)) - to_come,
        disputed=count(Image.state == ImageState.DISPUTED),
        sure_of=sum(each.rank < cut for each in findings.sample),
        misses=findings.misses(names, cut, expected.model_labelled),
        shortfall=_shortfall(session, audit, findings, cut, unopened),
        gain=gain,
    )


def _shortfall(
    session: Session, audit: Audit, findings: AuditFindings, cut: int, unopened: int
) -> BudgetShortfall | None:
    settings = load_settings(session)
    left = rounds.budget_left(session, settings)
    if left is None or unopened * settings.raters <= max(0, left):
        return None
    too_many = unopened - max(0, left) // settings.raters
    ranks = select(AuditImage.rank).join(Image).where(_IN_POOL, _MODEL_WOULD_FINISH)
    spared = ranks.where(_is_ranked(audit, cut, audit.candidates))
    last = session.scalar(spared.order_by(AuditImage.rank).offset(too_many - 1).limit(1))
    bound = None if last is None else findings.design.bound(findings.errors_before(last + 1))
    return BudgetShortfall(unopened * settings.raters - left, bound)


def _count_unlabelled(session: Session, audit: Audit, start: int, stop: int) -> tuple[int, int]:
    """Count the images of these ranks that the model would finish: all, and those in the pool."""
    ranked = select(AuditImage.image_id).where(_is_ranked(audit, start, stop))
    counts = select(func.count(), func.count().filter(_IN_POOL)).select_from(Image)
    every, in_pool = session.execute(counts.where(Image.id.in_(ranked), _MODEL_WOULD_FINISH)).one()
    return every, in_pool


def _is_ranked(audit: Audit, start: int, stop: int) -> ColumnElement[bool]:
    """A condition on `AuditImage`: ranked from `start` up to `stop`, and not in the sample."""
    outside = (AuditImage.audit_id == audit.id) & AuditImage.sampled.is_(False)
    return outside & AuditImage.rank.between(start, stop - 1)
