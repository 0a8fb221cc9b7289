"""Judging again, a batch at a time, the images that a wide change has left stale.

The change and its list of stale images are committed together, so the work can be cut short at any
point, and any process can take it up. People rate meanwhile: a save judges its own image anew.
"""

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.crowd.queue import rounds
from annotator.crowd.record import state
from annotator.project import Project
from db.tables import StaleImage

_NEXT = select(StaleImage.image_id).order_by(StaleImage.image_id)
_COUNT = select(func.count()).select_from(StaleImage)
_ANY = select(exists().select_from(StaleImage))


def work_off(project: Project, progress: Progress = unwatched) -> None:
    """Call this before work that needs every image's state to be right, such as an export."""
    with project.read() as session:
        total, done = session.scalars(_COUNT).one(), 0
    while total:  # until none is left, whatever others do or add meanwhile
        progress("Judging images again", done, max(done, total))
        with project.write_batch() as session:
            if not (batch := session.scalars(_NEXT.limit(state.batch_size(session))).all()):
                break
            session.execute(delete(StaleImage).where(StaleImage.image_id.in_(batch)))
            state.refresh(session, batch)
            rounds.fit_budget(session)
        done += len(batch)
    state.meet_deadlines(project)


def has_any(session: Session) -> bool:
    return session.scalars(_ANY).one()


def notice(session: Session) -> str | None:
    if not (left := session.scalars(_COUNT).one()):
        return None
    return (
        f"After a change to the project, images are being judged again, with "
        f"{counted(left, 'image')} to go. People can rate meanwhile."
    )


def require_none(session: Session) -> None:
    """Refuse a snapshot in which some images follow the old rules and some the new."""
    if words := notice(session):
        raise FivefoldError(f"{words} Try again in a moment.")
