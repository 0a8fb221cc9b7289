"""Work that the stored labels wait for, done in batches so that people can rate meanwhile.

There are three kinds: images that a wide change has listed as stale, disputes past a deadline, and
what an audit's last step calls for. Each is on record in the database, so the work can be cut short
at any point and any process can take it up.
"""

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from annotator.base.progress import Progress, no_progress
from annotator.base.text import counted
from annotator.crowd.queue import rounds
from annotator.crowd.record import audits, stored_state
from annotator.project import Project
from annotator.project.settings import load_settings
from db.batches import batches
from db.tables import AuditImage, Image, StaleImage
from db.vocabulary import AuditState, ImageState

_NEXT_STALE = select(StaleImage.image_id).order_by(StaleImage.image_id)
_COUNT_STALE = select(func.count()).select_from(StaleImage)
_ANY_STALE = select(exists().select_from(StaleImage))
_IN_POOL = Image.state == ImageState.POOL


def apply(project: Project, progress: Progress = no_progress) -> None:
    """Do all pending work. With none to do, it takes no write lock."""
    recompute_stale(project, progress)
    meet_deadlines(project)
    _write_model_labels(project, progress)
    _close_unwanted(project, progress)
    _open_audited(project, progress)


def has_any(project: Project) -> bool:
    """Whether images wait to be judged again, or to gain or lose the model's labels."""
    with project.read() as session:
        return session.scalars(_ANY_STALE).one() or audits.half_written_audit(session) is not None


def stale_notice(session: Session) -> str | None:
    """A notice of how many images wait to be judged again, if any do."""
    if not (left := session.scalars(_COUNT_STALE).one()):
        return None
    return (
        f"After a change to the project, images are being judged again, with "
        f"{counted(left, 'image')} to go. People can rate meanwhile."
    )


def model_labels_notice(session: Session) -> str | None:
    """A notice, while the model's labels are half written or half withdrawn."""
    if (audit := audits.half_written_audit(session)) is None:
        return None
    return (
        f"The model's labels are still being {'written' if audit.cut else 'withdrawn'}. Try "
        "again in a moment. If Fivefold is not being served, `fivefold finish --resume` "
        "completes it."
    )


def recompute_stale(project: Project, progress: Progress = no_progress) -> None:
    """Judge the stale images again. A save meanwhile judges its own image by the new rules."""
    with project.read() as session:
        total, done = session.scalars(_COUNT_STALE).one(), 0
    while total:  # until none is left, whatever others do or add meanwhile
        progress("Judging images again", done, max(done, total))
        with project.write_batch() as session:
            if not (
                batch := session.scalars(_NEXT_STALE.limit(stored_state.batch_size(session))).all()
            ):
                break
            session.execute(delete(StaleImage).where(StaleImage.image_id.in_(batch)))
            stored_state.refresh(session, batch)
            rounds.fit_budget(session)
        done += len(batch)


def meet_deadlines(project: Project) -> None:
    """Move on the disputes that have waited long enough."""
    while True:
        with project.read() as session:
            if not stored_state.overdue_ids(session):
                return
        with project.write_batch() as session:
            stored_state.refresh_overdue(session)


def _write_model_labels(project: Project, progress: Progress) -> None:
    """Move `Audit.written` to `Audit.cut`. Histories follow it, so no image is ever stale."""
    done = 0
    while has_any(project):
        with project.write_batch() as session:
            if (audit := audits.half_written_audit(session)) is None:
                return
            start, size = audit.written, stored_state.batch_size(session)
            audit.written = min(max(audit.cut, start - size), start + size)
            low, high = sorted((start, audit.written))
            candidates = select(Image.id).join(AuditImage).where(AuditImage.audit_id == audit.id)
            between = AuditImage.sampled.is_(False) & AuditImage.rank.between(low, high - 1)
            stored_state.refresh(session, session.scalars(candidates.where(between)).all())
        done += high - low
        step = f"{'Writing' if audit.cut > start else 'Withdrawing'} the model's labels"
        progress(step, done, done + abs(audit.cut - audit.written))


def _close_unwanted(project: Project, progress: Progress) -> None:
    """Return to the pool the unstarted images that an audit opened and no longer needs."""
    unwanted = select(Image.id).where(rounds.is_left_from_an_audit())
    with project.read() as session:
        step = audits.last_step(session)
        if step is None or step.state is AuditState.ACCEPTED:
            return
        image_ids, size = session.scalars(unwanted).all(), stored_state.batch_size(session)
    for number, batch in enumerate(batches(image_ids, size)):
        progress("Closing images", number * size, len(image_ids))
        with project.write_batch() as session:
            rounds.return_to_pool(
                session, _still_matching(session, batch, rounds.is_left_from_an_audit())
            )


def _open_audited(project: Project, progress: Progress) -> None:
    """Queue the live audit's sample and, once it is accepted, what the model does not label."""
    with project.read() as session:
        audit, settings = audits.live_audit(session), load_settings(session)
        if audit is None or rounds.is_over_budget(session):
            return
        is_rest = _IN_POOL & audits.is_covered_by_acceptance()
        left = rounds.budget_left(session, settings) if audit.state is AuditState.ACCEPTED else None
        rest = select(func.count(Image.id)).where(is_rest)
        fits = left is None or session.scalars(rest).one() * settings.raters <= left
    _open(project, _IN_POOL & audits.is_sampled(), rounds.FOR_AUDIT, progress)
    if audit.state is AuditState.ACCEPTED and fits:
        _open(project, is_rest, rounds.AFTER_AUDIT, progress)


def _open(project: Project, wanted: ColumnElement[bool], reason: str, progress: Progress) -> None:
    """Queue images in random order, so that their place says nothing of the model's view."""
    with project.read() as session:
        image_ids = session.scalars(select(Image.id).where(wanted).order_by(Image.shuffle)).all()
        size = stored_state.batch_size(session)
    for number, batch in enumerate(batches(image_ids, size)):
        progress("Opening images", number * size, len(image_ids))
        with project.write_batch() as session:
            if audits.half_written_audit(session):
                return
            choices = [
                rounds.ImageToOpen(image_id, reason)
                for image_id in _still_matching(session, batch, wanted)
            ]
            rounds.open_images(session, choices)


def _still_matching(
    session: Session, image_ids: list[int], condition: ColumnElement[bool]
) -> list[int]:
    """The images that still meet the condition, in the order given."""
    # As a column, so that the images are looked up by id and not by an index on their state.
    meets = dict(session.execute(select(Image.id, condition).where(Image.id.in_(image_ids))).all())
    return [image_id for image_id in image_ids if meets.get(image_id)]
