"""Discussion: raters see the spread, comment and revise, and an admin can decide."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Select, exists, func, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.attributes import load_attributes
from annotator.crowd import permissions, ratings, state
from annotator.crowd.history import History, load_history
from annotator.errors import FivefoldError
from annotator.project import Project
from db.tables import Attribute, Consensus, Event, Image, Rating, Strength, User
from db.vocabulary import EventKind, ImageState, Stage, Standing

MAX_COMMENT_LENGTH = 2000


@dataclass(frozen=True)
class Vote:
    voice: str
    own: bool
    blind: int | None  # millionths
    current: int
    answered: bool


@dataclass(frozen=True)
class DisputedAttribute:
    attribute: Attribute
    consensus: Consensus
    votes: list[Vote]

    @property
    def revisable(self) -> Vote | None:
        """The viewer's own vote, while they may confirm or revise it."""
        own = next((vote for vote in self.votes if vote.own), None)
        return own if self.consensus.standing is Standing.DISCUSSION else None


@dataclass(frozen=True)
class Comment:
    voice: str
    text: str
    at: datetime


@dataclass(frozen=True)
class Dispute:
    image: Image
    attributes: list[DisputedAttribute]
    comments: list[Comment]


def inbox(project: Project, rater: User) -> list[int]:
    """The images whose discussion waits for this rater's answer, oldest first."""
    state.meet_deadlines(project)
    waiting = _in_discussion_with(rater).where(~_has_rated(rater, Stage.REVISED))
    with project.read() as session:
        return list(dict.fromkeys(session.scalars(waiting)))


def answered(project: Project, rater: User) -> list[int]:
    """The images that this rater has answered, and whose discussion goes on."""
    waiting = set(inbox(project, rater))
    with project.read() as session:
        image_ids = dict.fromkeys(session.scalars(_in_discussion_with(rater)))
    return [image_id for image_id in image_ids if image_id not in waiting]


def at_step(project: Project, admin: User, standing: Standing) -> list[int]:
    """The disputed images with an attribute at this step, the most scattered first."""
    permissions.require_admin(admin)
    state.meet_deadlines(project)
    query = (
        select(Consensus.image_id)
        .join(Image)
        .where(Consensus.standing == standing, Image.state == ImageState.DISPUTED)
        .group_by(Consensus.image_id)
        .order_by(func.max(Consensus.variance).desc(), Consensus.image_id)
    )
    with project.read() as session:
        return list(session.scalars(query))


def view(project: Project, viewer: User, image_id: int) -> Dispute:
    """A dispute as this person may see it. From now on they cannot rate the image blind."""
    with project.write() as session:
        history = load_history(session, image_id)
        permissions.require_party(viewer, history)
        image = _require_image(session, image_id)
        rows = session.execute(
            select(Attribute, Consensus)
            .join(Consensus)
            .where(Consensus.image_id == image_id)
            .where(Consensus.standing.in_(permissions.visible_steps(viewer)))
            .order_by(Attribute.id)
        ).all()
        if rows:
            _note_spread_seen(session, viewer, image_id, history)
        remarks = session.scalars(
            select(Event)
            .where(Event.image_id == image_id, Event.kind == EventKind.COMMENTED)
            .order_by(Event.id)
        ).all()
        authors = {remark.user_id or 0 for remark in remarks}
        voices = _voices(session, viewer, history.raters, authors)
        attributes = []
        for attribute, consensus in rows:
            past = history.attributes[attribute.id]
            votes = [
                Vote(voices[key], key == viewer.id, past.blind.get(key), vote, key in past.revised)
                for key, vote in past.current.items()
            ]
            attributes.append(DisputedAttribute(attribute, consensus, votes))
        comments = [Comment(voices[r.user_id or 0], r.text or "", r.at) for r in remarks if rows]
        return Dispute(image, attributes, comments)


def comment(project: Project, author: User, image_id: int, text: str) -> None:
    if not text.strip():
        raise FivefoldError("The comment is empty.")
    with project.write() as session:
        permissions.require_party(author, load_history(session, image_id))
        _require_image(session, image_id)
        _add_comment(session, author, image_id, text)


def answer(
    project: Project, rater: User, image_id: int, strengths: Mapping[int, float], text: str = ""
) -> None:
    """Confirm or revise disputed attributes, with a comment if there is one.

    An answer that comes just after the discussion was judged still counts.
    """
    millionths = ratings.checked_millionths(strengths)
    with project.write() as session:
        history = load_history(session, image_id)
        pasts = [history.attributes[attribute_id] for attribute_id in millionths]
        if not pasts or not all(p.discussion_opened_at and rater.id in p.current for p in pasts):
            raise FivefoldError("You can only revise your own ratings that are under discussion.")
        _note_spread_seen(session, rater, image_id, history)
        if text.strip():
            _add_comment(session, rater, image_id, text)
        if [past.revised.get(rater.id) for past in pasts] != list(millionths.values()):
            revised = ratings.NewRating(image_id, rater.id, millionths, Stage.REVISED, clock.now())
            ratings.store(session, [revised])


def decide(
    project: Project, admin: User, image_id: int, labels: Mapping[int, bool], text: str = ""
) -> None:
    """Fix labels, whatever the crowd says now or later. The strengths stay the means."""
    permissions.require_admin(admin)
    with project.write() as session:
        _require_image(session, image_id)
        if not labels.keys() <= {attribute.id for attribute in load_attributes(session)}:
            raise FivefoldError("The project has no such attribute.")
        if text.strip():
            _add_comment(session, admin, image_id, text)
        session.add_all(
            Event(
                kind=EventKind.DECIDED,
                at=clock.now(),
                image_id=image_id,
                attribute_id=attribute_id,
                user_id=admin.id,
                value=int(label),
            )
            for attribute_id, label in labels.items()
        )
        state.refresh(session, [image_id])


def _require_image(session: Session, image_id: int) -> Image:
    if image := session.get(Image, image_id):
        return image
    raise FivefoldError("The project has no such image.")


def _in_discussion_with(rater: User) -> Select[int]:
    return (
        select(Consensus.image_id)
        .join(Image)
        .where(Consensus.standing == Standing.DISCUSSION, Image.state == ImageState.DISPUTED)
        .where(_has_rated(rater, Stage.BLIND))
        .order_by(Image.due_at, Image.id)
    )


def _has_rated(rater: User, stage: Stage) -> ColumnElement[bool]:
    """A condition on `Consensus`."""
    return exists().where(
        Rating.image_id == Consensus.image_id,
        Rating.user_id == rater.id,
        Rating.stage == stage,
        Strength.rating_id == Rating.id,
        Strength.attribute_id == Consensus.attribute_id,
    )


def _voices(session: Session, viewer: User, raters: set[int], authors: set[int]) -> dict[int, str]:
    """What each person is called. Raters are numbered, so that nobody defers to a name."""
    people = select(User).where(User.id.in_(raters | authors)).order_by(User.pseudonym)
    voices, number = {}, 0
    for user in session.scalars(people):
        number += user.id in raters
        voice = f"Rater {number}" if user.id in raters else "Admin"
        if user.id == viewer.id:
            voice = "You"
        voices[user.id] = f"{voice} (simulated)" if user.simulated else voice
    return voices


def _note_spread_seen(session: Session, user: User, image_id: int, history: History) -> None:
    if user.id not in history.spread_seen_by:
        session.add(
            Event(kind=EventKind.SPREAD_SEEN, at=clock.now(), image_id=image_id, user_id=user.id)
        )


def _add_comment(session: Session, author: User, image_id: int, text: str) -> None:
    if len(text) > MAX_COMMENT_LENGTH:
        raise FivefoldError(
            f"A comment can have {MAX_COMMENT_LENGTH:,} characters, and this one has {len(text):,}."
        )
    session.add(
        Event(
            kind=EventKind.COMMENTED,
            at=clock.now(),
            image_id=image_id,
            user_id=author.id,
            text=text.strip(),
        )
    )
