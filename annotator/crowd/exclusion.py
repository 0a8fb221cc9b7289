"""Leaving a rater's ratings out of the consensus, and taking them back in."""

from dataclasses import dataclass

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import permissions, rounds, state
from annotator.crowd.audits import acceptance, record
from annotator.project import Project
from annotator.text import counted
from db.batches import batches
from db.tables import Consensus, Event, Image, Rating, User
from db.vocabulary import EventKind, ImageState


@dataclass(frozen=True)
class Effect:
    images: int  # that the rater had rated or reported
    reopened: int  # that were finished, and no longer are
    finished: int  # the other way round
    flipped: int  # labels that are settled as before, with the other value
    withdrawn: bool = False  # the model's labels, which the audit no longer backs

    @property
    def summary(self) -> str:
        parts = [f"{counted(self.images, 'image')} judged again."]
        if self.reopened:
            parts.append(f"{self.reopened:,} reopened, for want of a rater or for a new dispute.")
        if self.finished:
            parts.append(f"{self.finished:,} now finished.")
        parts.append(f"{counted(self.flipped, 'label')} changed.")
        if self.withdrawn:
            parts.append("The model's labels are withdrawn until you accept the audit again.")
        return " ".join(parts)


def set_excluded(project: Project, admin: User, user_id: int, excluded: bool) -> Effect:
    """No rating is deleted, so this can always be undone. An excluded rater gets no work."""
    permissions.require_admin(admin)
    with project.write() as session:
        was_accepted = record.is_in_force(session)
        session.get_one(User, user_id).excluded = excluded
        kind = EventKind.EXCLUDED if excluded else EventKind.INCLUDED
        session.add(Event(kind=kind, at=clock.now(), user_id=user_id))
        rated = select(Rating.image_id).where(Rating.user_id == user_id)
        reported = select(Event.image_id).where(
            Event.user_id == user_id, Event.kind == EventKind.REPORTED_UNUSABLE
        )
        image_ids = session.scalars(rated.union(reported)).all()

        reopened = finished = flipped = 0
        for batch in batches(image_ids):
            was_finished, old = _finished(session, batch), _labels(session, batch)
            state.refresh(session, batch)
            is_finished, new = _finished(session, batch), _labels(session, batch)
            reopened += len(was_finished - is_finished)
            finished += len(is_finished - was_finished)
            flipped += sum(old[cell] != new[cell] for cell in old.keys() & new.keys())
        state.refresh_disputed(session)  # some may have waited for this rater
        rounds.fit_budget(session)
        withdrawn = was_accepted and not record.is_in_force(session)
    acceptance.catch_up(project)
    return Effect(len(image_ids), reopened, finished, flipped, withdrawn)


def reopened_notice(session: Session) -> str | None:
    left_out = exists().where(Rating.image_id == Image.id, Rating.user_id == User.id, User.excluded)
    count = session.scalar(select(func.count()).where(Image.state == ImageState.OPEN, left_out))
    if not count:
        return None
    return f"The queue holds {counted(count, 'image')} in need of a stand-in for an excluded rater."


def _finished(session: Session, image_ids: list[int]) -> set[int]:
    query = select(Image.id).where(Image.id.in_(image_ids), Image.state == ImageState.FINISHED)
    return set(session.scalars(query))


def _labels(session: Session, image_ids: list[int]) -> dict[tuple[int, int], bool | None]:
    query = select(Consensus.image_id, Consensus.attribute_id, Consensus.label).where(
        Consensus.image_id.in_(image_ids), Consensus.label.is_not(None)
    )
    return {(image, attribute): label for image, attribute, label in session.execute(query)}
