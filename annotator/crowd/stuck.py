"""Images that the present team cannot finish, and what an admin can do about them."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import permissions, state
from annotator.crowd.history import load_histories
from annotator.project import Project
from annotator.text import counted
from db.batches import batches
from db.tables import Event, Image, User
from db.vocabulary import EventKind, ImageState, Role


@dataclass(frozen=True)
class Stuck:
    image: Image
    skips: int
    could_rate: int

    @property
    def why(self) -> str:
        skipped = f", skipped by {self.skips}" if self.skips else ""
        left = f"only {self.could_rate} can" if self.could_rate else "nobody is left to"
        needed = counted(self.image.ratings_needed, "more rating")
        return f"Rated by {self.image.raters}{skipped}. It needs {needed}, and {left} rate it."


def workforce(session: Session) -> set[int]:
    """Who can be expected to rate: raters with a link, and admins who have taken it up."""
    takes_part = (User.role == Role.RATER) | User.last_rated_at.is_not(None)
    return set(session.scalars(select(User.id).where(User.link_hash.is_not(None), takes_part)))


def find_stuck(session: Session) -> list[Stuck]:
    """Started images that need more ratings than there are people left to give them."""
    people = workforce(session)
    started = (Image.raters > 0) | exists().where(Event.image_id == Image.id)
    images = select(Image).where(Image.state == ImageState.OPEN, started).order_by(Image.position)
    stuck = []
    for batch in batches(session.scalars(images).all()):
        histories = load_histories(session, [image.id for image in batch])
        for image in batch:
            history = histories[image.id]
            could_rate = len(people - history.seen_by)
            if could_rate < image.ratings_needed:
                stuck.append(Stuck(image, len(history.skipped_by), could_rate))
    return stuck


def stuck_images(project: Project) -> list[Stuck]:
    with project.read() as session:
        return find_stuck(session)


def unusable_images(project: Project) -> list[Image]:
    with project.read() as session:
        return list(session.scalars(select(Image).where(Image.state == ImageState.UNUSABLE)))


def settle(project: Project, admin: User, image_ids: Collection[int]) -> None:
    """Take the mean of the ratings that these images have. Their source is `admin`."""
    _record(project, admin, image_ids, EventKind.SETTLED_EARLY)


def set_aside(project: Project, admin: User, image_ids: Collection[int]) -> None:
    """Mark images unusable: nobody rates them, and they stay out of training and the dataset."""
    _record(project, admin, image_ids, EventKind.SET_ASIDE)


def restore(project: Project, admin: User, image_ids: Collection[int]) -> None:
    _record(project, admin, image_ids, EventKind.RESTORED)


def _record(project: Project, admin: User, image_ids: Collection[int], kind: EventKind) -> None:
    permissions.require_admin(admin)
    with project.write() as session:
        session.add_all(
            Event(kind=kind, at=clock.now(), image_id=image_id, user_id=admin.id)
            for image_id in image_ids
        )
        state.refresh(session, image_ids)
