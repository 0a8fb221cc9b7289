"""Accepting an audit and taking that back, and bringing the images into line with either.

Each ruling is one short transaction. The work that follows comes in batches, can be cut short at
any point, and is taken up by whoever calls `catch_up` next.
"""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.crowd.people import permissions
from annotator.crowd.queue import backlog, rounds
from annotator.crowd.record import audits, state
from annotator.crowd.record.audit_findings import count_lost, load_findings
from annotator.project import Project
from annotator.project.settings import load_settings
from db.batches import batches
from db.tables import Audit, AuditImage, Image, User
from db.vocabulary import AuditState, ImageState

_IN_POOL = Image.state == ImageState.POOL


def accept(project: Project, by: User | None = None, progress: Progress = unwatched) -> None:
    """Write the labels that the audit backs, and open the rest. A repeat can only add labels."""
    backlog.work_off(project, progress)
    with project.write() as session:
        audit = _require_audit(session, by)
        backlog.require_none(session)
        lost = count_lost(session, audit)
        findings = load_findings(session, audit, lost)
        if audit.state is AuditState.OPEN and findings.unrated:
            raise FivefoldError(
                f"The audit cannot be accepted before it is rated. It has "
                f"{counted(findings.unrated, 'image')} to go."
            )
        if audit.state is AuditState.OPEN or findings.cut > audit.cut:
            audit.images, audit.unchecked = audit.images - lost, audit.unchecked + lost
            audit.errors = findings.errors_before(findings.cut)
            audits.take_step(session, audit, AuditState.ACCEPTED, cut=findings.cut, by=by)
    catch_up(project, progress)


def undo(project: Project, by: User | None = None, progress: Progress = unwatched) -> None:
    """Withdraw the model's labels, and close what nobody has started of the rest.

    The audit keeps its sample and its ratings, and can be accepted again.
    """
    with project.write() as session:
        audit = _require_audit(session, by)
        if audit.state is not AuditState.ACCEPTED:
            raise FivefoldError("The audit has not been accepted, so there is nothing to undo.")
        audits.take_step(session, audit, AuditState.OPEN, by=by)
    catch_up(project, progress)


def discard(project: Project, by: User | None = None, progress: Progress = unwatched) -> None:
    """End the audit for good, with any labels of the model's. People's ratings stay."""
    with project.write() as session:
        audits.take_step(session, _require_audit(session, by), AuditState.CANCELLED, by=by)
    catch_up(project, progress)


def catch_up(project: Project, progress: Progress = unwatched) -> None:
    """Work off the backlog, and do what the audit's state then calls for.

    With nothing to do, it takes no write lock.
    """
    backlog.work_off(project, progress)
    _write_labels(project, progress)
    _close_unwanted(project, progress)
    with project.read() as session:
        audit, settings = audits.live_audit(session), load_settings(session)
        if audit is None or rounds.is_over_budget(session):
            return
        is_rest = _IN_POOL & audits.is_accepted()
        left = rounds.budget_left(session, settings) if audit.state is AuditState.ACCEPTED else None
        rest = select(func.count(Image.id)).where(is_rest)
        fits = left is None or session.scalars(rest).one() * settings.raters <= left
    _open(project, _IN_POOL & audits.is_sampled(), rounds.FOR_AUDIT, progress)
    if audit.state is AuditState.ACCEPTED and fits:
        _open(project, is_rest, rounds.AFTER_AUDIT, progress)


def is_behind(project: Project) -> bool:
    """Whether images wait to be judged again, or to gain or lose the model's labels."""
    with project.read() as session:
        return backlog.has_any(session) or audits.audit_behind(session) is not None


def _require_audit(session: Session, by: User | None) -> Audit:
    if by:
        permissions.require_admin(by)
    if audit := audits.live_audit(session):
        return audit
    raise FivefoldError("The project has no audit. `fivefold finish` or the Finish page opens one.")


def _write_labels(project: Project, progress: Progress) -> None:
    """Move `Audit.written` to `Audit.cut`. Histories follow it, so no image is ever stale."""
    done = 0
    while is_behind(project):
        with project.write_batch() as session:
            if (audit := audits.audit_behind(session)) is None:
                return
            start, size = audit.written, state.batch_size(session)
            audit.written = min(max(audit.cut, start - size), start + size)
            low, high = sorted((start, audit.written))
            passed = select(Image.id).join(AuditImage).where(AuditImage.audit_id == audit.id)
            between = AuditImage.sampled.is_(False) & AuditImage.rank.between(low, high - 1)
            state.refresh(session, session.scalars(passed.where(between)).all())
        done += high - low
        step = f"{'Writing' if audit.cut > start else 'Withdrawing'} the model's labels"
        progress(step, done, done + abs(audit.cut - audit.written))


def _close_unwanted(project: Project, progress: Progress) -> None:
    unwanted = select(Image.id).where(rounds.is_left_from_an_audit())
    with project.read() as session:
        step = audits.last_step(session)
        if step is None or step.state is AuditState.ACCEPTED:
            return
        image_ids, size = session.scalars(unwanted).all(), state.batch_size(session)
    for number, batch in enumerate(batches(image_ids, size)):
        progress("Closing images", number * size, len(image_ids))
        with project.write_batch() as session:
            rounds.return_to_pool(session, _still(session, batch, rounds.is_left_from_an_audit()))


def _open(project: Project, wanted: ColumnElement[bool], reason: str, progress: Progress) -> None:
    """In random order, so that an image's place in the queue says nothing of the model's view."""
    with project.read() as session:
        image_ids = session.scalars(select(Image.id).where(wanted).order_by(Image.shuffle)).all()
        size = state.batch_size(session)
    for number, batch in enumerate(batches(image_ids, size)):
        progress("Opening images", number * size, len(image_ids))
        with project.write_batch() as session:
            if audits.audit_behind(session):
                return
            choices = [rounds.Choice(key, reason) for key in _still(session, batch, wanted)]
            rounds.open_images(session, choices)


def _still(session: Session, image_ids: list[int], condition: ColumnElement[bool]) -> list[int]:
    """Those that meet the condition even now, in the order given."""
    # As a column, so that the images are looked up by id and not by an index on their state.
    meets = dict(session.execute(select(Image.id, condition).where(Image.id.in_(image_ids))).all())
    return [key for key in image_ids if meets.get(key)]
