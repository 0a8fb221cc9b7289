"""Where the live audit stands, and what accepting it amounts to, in figures and in words."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotator.attributes import load_attributes
from annotator.crowd import rounds, state, stuck
from annotator.crowd.audits import record
from annotator.crowd.audits.findings import Findings, Misses, load_findings
from annotator.crowd.audits.promises import Promise, is_model_labelled, percent, promise
from annotator.project import Project
from annotator.settings import load_settings
from annotator.text import counted
from db.tables import Audit, AuditImage, Image
from db.vocabulary import AuditState, ImageState, Split

_UNFINISHED = (ImageState.POOL, ImageState.OPEN)
_IN_POOL = Image.state == ImageState.POOL
# In the negative, so that the images are looked up by id and not by an index on their state.
_MODEL_WOULD_FINISH = (
    Image.state.not_in([each for each in ImageState if each not in _UNFINISHED])
    & (Image.raters == 0)
    & (Image.split != Split.TEST)
)


@dataclass(frozen=True)
class Shortfall:
    """The budget does not cover the rest."""

    ratings: int  # that are lacking
    bound: int | None  # if the model labelled all that the budget leaves; None if it could not


@dataclass(frozen=True)
class Outcome:
    labelled: int  # by the model
    rest: int  # images that people have yet to finish
    errors: int  # in the sample, before the cut
    bound: int
    misses: list[Misses]
    shortfall: Shortfall | None
    gain: int  # more that the model would label, if the audit were accepted again


@dataclass(frozen=True)
class Report:
    audit: Audit
    unrated: int
    stuck: int
    disputed: int
    unanswered: int  # errors for want of the crowd's word, disputes aside
    outcome: Outcome | None  # not before the sample is rated, or it could sway the raters
    promise: str | None  # once it is accepted, and every label is written
    lapse: str  # why an acceptance was taken back, if no admin did it

    @property
    def accepted(self) -> bool:
        return self.audit.state is AuditState.ACCEPTED

    @property
    def rated(self) -> int:
        return self.audit.sample - self.unrated

    @property
    def summary(self) -> str:
        audit, outcome = self.audit, self.outcome
        if outcome is None:
            return (
                f"The audit is open, for at most {percent(audit.max_error)} of images wrong. It "
                f"has {counted(audit.sample, 'random image')}, with {self.unrated:,} to go."
            )
        rest = f"People have {counted(outcome.rest, 'image')} left to rate."
        if self.accepted:
            return f"{self.promise or 'The labels are being written.'} {rest}"
        if not outcome.labelled:
            return f"The audit is rated, and leaves the model nothing to label. {rest}"
        return (
            f"The audit is rated. Where the model is sure enough to label, it found "
            f"{counted(outcome.errors, 'error')}. Accepting it lets the model label "
            f"{counted(outcome.labelled, 'image')}, and leaves {outcome.rest:,} to people. Once "
            f"those are rated, with 95% confidence at most {outcome.bound:,} of the "
            f"{audit.images:,} images (no more than {percent(audit.max_error)}) differ in any "
            "label from what the crowd would have said."
        )

    @property
    def warnings(self) -> list[str]:
        notes = [self.lapse] if self.lapse else []
        if self.stuck:
            notes.append(
                f"The audit waits for {counted(self.stuck, 'stuck image')}. Find more raters, or "
                "settle or set aside what is stuck on the overview."
            )
        if (outcome := self.outcome) is None:
            return notes
        if self.disputed:
            notes.append(
                f"Counted as errors while in dispute: {counted(self.disputed, 'image')} of the "
                "audit. Settling those may let the model label more."
            )
        if self.unanswered:
            notes.append(
                f"Counted as errors: {counted(self.unanswered, 'image')} of the audit, for being "
                "unusable, removed, or decided without the raters' mean."
            )
        if outcome.gain:
            notes.append(f"Accepting again lets the model label {outcome.gain:,} more.")
        if rare := [f'"{each.attribute}"' for each in outcome.misses if each.at_risk]:
            notes.append(
                f"The promise is about images, and a rare attribute can vanish within it. The "
                f"model may miss over a third of the unrated images that show {', '.join(rare)}."
            )
        if outcome.shortfall:
            notes.append(self._short_of_budget(outcome.shortfall))
        return notes

    def _short_of_budget(self, shortfall: Shortfall) -> str:
        buys = "It cannot finish the dataset, however much the model labels."
        if shortfall.bound is not None:
            buys = (
                f"To finish within it the model would have to label more, and the bound would be "
                f"{counted(shortfall.bound, 'image')} ({shortfall.bound / self.audit.images:.1%})."
            )
        return (
            f"The budget is {counted(shortfall.ratings, 'rating')} short of the rest, which stays "
            f"unopened until you raise it. {buys}"
        )


def report(project: Project) -> Report | None:
    """None unless an audit is open or accepted."""
    state.meet_deadlines(project)
    with project.read() as session:
        if (audit := record.live_audit(session)) is None:
            return None
        findings = load_findings(session, audit)
        known = audit.state is AuditState.ACCEPTED or not findings.unrated
        kept = None if record.audit_behind(session) else promise(session)
        step = record.last_step(session)
        return Report(
            audit=audit,
            unrated=findings.unrated,
            stuck=0 if known else stuck.count_stuck(session, record.is_sampled()),
            disputed=findings.count(ImageState.DISPUTED),
            unanswered=findings.unanswered,
            outcome=_outcome(session, audit, findings, kept) if known else None,
            promise=kept.sentence if kept else None,
            lapse=step.why if step else "",
        )


def _outcome(session: Session, audit: Audit, findings: Findings, kept: Promise | None) -> Outcome:
    def count(*conditions: ColumnElement[bool]) -> int:
        covered = select(func.count(Image.id)).where(Image.id <= audit.last_image_id)
        return session.scalars(covered.where(*conditions)).one()

    accepted = audit.state is AuditState.ACCEPTED
    cut = audit.cut if accepted else findings.cut
    errors = audit.errors if accepted else findings.errors_before(cut)
    finished = Image.state == ImageState.FINISHED
    written = kept.model_labelled if kept else count(finished, is_model_labelled())
    to_come, from_the_pool = _count_unlabelled(session, audit, audit.written, cut)
    gain, _ = _count_unlabelled(session, audit, cut, findings.cut)
    labelled, unopened = written + to_come, count(_IN_POOL) - from_the_pool
    names = {each.id: each.name for each in load_attributes(session)}
    return Outcome(
        labelled=labelled,
        rest=count(Image.state.in_(_UNFINISHED)) - to_come,
        errors=errors,
        bound=min(labelled, findings.terms.bound(errors)),
        misses=findings.misses(names, cut, labelled),
        shortfall=_shortfall(session, audit, findings, cut, unopened),
        gain=gain,
    )


def _shortfall(
    session: Session, audit: Audit, findings: Findings, cut: int, unopened: int
) -> Shortfall | None:
    settings = load_settings(session)
    left = rounds.budget_left(session, settings)
    if left is None or unopened * settings.raters <= max(0, left):
        return None
    too_many = unopened - max(0, left) // settings.raters
    ranks = select(AuditImage.rank).join(Image).where(_IN_POOL, _MODEL_WOULD_FINISH)
    spared = ranks.where(_is_ranked(audit, cut, audit.candidates))
    last = session.scalar(spared.order_by(AuditImage.rank).offset(too_many - 1).limit(1))
    bound = None if last is None else findings.terms.bound(findings.errors_before(last + 1))
    return Shortfall(unopened * settings.raters - left, bound)


def _count_unlabelled(session: Session, audit: Audit, start: int, stop: int) -> tuple[int, int]:
    """The images of this stretch that the model would finish: all, and those in the pool."""
    ranked = select(AuditImage.image_id).where(_is_ranked(audit, start, stop))
    counts = select(func.count(), func.count().filter(_IN_POOL)).select_from(Image)
    every, in_pool = session.execute(counts.where(Image.id.in_(ranked), _MODEL_WOULD_FINISH)).one()
    return every, in_pool


def _is_ranked(audit: Audit, start: int, stop: int) -> ColumnElement[bool]:
    """A condition on `AuditImage`: in this stretch of the order, and not in the sample."""
    outside = (AuditImage.audit_id == audit.id) & AuditImage.sampled.is_(False)
    return outside & AuditImage.rank.between(start, stop - 1)
