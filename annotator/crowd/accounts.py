"""People, their personal links and their cookies. Only hashes of the secrets are stored."""

import hashlib
import secrets
from dataclasses import dataclass

from sqlalchemy import delete, distinct, func, select
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import state
from annotator.errors import FivefoldError
from annotator.project import Project
from annotator.settings import load_settings
from annotator.text import clean_name, fold
from db.tables import Image, Login, Rating, User
from db.vocabulary import ImageState, Role

JOIN_PATH = "/join"


@dataclass(frozen=True)
class Invitation:
    user: User
    link: str


@dataclass(frozen=True)
class Member:
    user: User
    images_rated: int


def find_user(session: Session, name: str) -> User | None:
    """By name or pseudonym, in any letter case."""
    folded = fold(name)
    return session.scalar(select(User).where(User.pseudonym == folded)) or session.scalar(
        select(User).where(User.folded_name == folded)
    )


def add_user(session: Session, name: str) -> User:
    """A rater without a link."""
    name = clean_name(name, "a person")
    # Random, so that it tells nothing and is not mistaken for another project's pseudonym.
    user = User(name=name, folded_name=fold(name), pseudonym=f"rater-{secrets.token_hex(4)}")
    session.add(user)
    session.flush()
    return user


def invite(
    project: Project, name: str, *, admin: bool = False, simulated: bool = False
) -> Invitation:
    """A personal link, which replaces that person's earlier one. An admin stays an admin."""
    with project.write() as session:
        user = find_user(session, name) or add_user(session, name)
        user.simulated |= simulated
        return _issue_link(session, user, admin)


def invite_newcomers(project: Project, names: list[str], *, admin: bool) -> list[Invitation]:
    """Links for several people, or for none if that would replace somebody's link."""
    if not names:
        raise FivefoldError("Type at least one name.")
    invitations = []
    with project.write() as session:
        for name in names:
            user = find_user(session, name) or add_user(session, name)
            if user.link_hash:
                raise FivefoldError(
                    f'The name "{user.name}" is taken. Give each person a name of their own, '
                    "or make that person a new link. Nobody was invited."
                )
            invitations.append(_issue_link(session, user, admin))
    return invitations


def revoke(project: Project, user_id: int) -> None:
    """End a person's access at once. Their ratings stay, and no discussion waits for them."""
    with project.write() as session:
        _end_access(session, session.get_one(User, user_id))
        disputed = select(Image.id).where(Image.state == ImageState.DISPUTED)
        state.refresh(session, session.scalars(disputed).all())


def sign_in(project: Project, secret: str) -> str | None:
    """Exchange a link's secret for a cookie's, or None if it is nobody's."""
    owner = select(User.id).where(User.link_hash == _digest(secret))
    with project.read() as session:  # a stranger does not get to queue for the write lock
        if session.scalar(owner) is None:
            return None
    cookie = secrets.token_urlsafe(32)
    with project.write() as session:
        if (user_id := session.scalar(owner)) is None:
            return None
        session.add(Login(cookie_hash=_digest(cookie), user_id=user_id, at=clock.now()))
    return cookie


def signed_in(project: Project, cookie: str | None) -> User | None:
    if not cookie:
        return None
    with project.read() as session:
        return session.scalar(select(User).join(Login).where(Login.cookie_hash == _digest(cookie)))


def members(project: Project) -> list[Member]:
    rated = select(func.count(distinct(Rating.image_id))).where(Rating.user_id == User.id)
    with project.read() as session:
        rows = session.execute(select(User, rated.scalar_subquery()).order_by(User.id))
        return [Member(user, count) for user, count in rows]


def admins(project: Project) -> list[User]:
    """The admins who have a link."""
    query = select(User).where(User.role == Role.ADMIN, User.link_hash.is_not(None))
    with project.read() as session:
        return list(session.scalars(query.order_by(User.id)))


def _issue_link(session: Session, user: User, admin: bool) -> Invitation:
    # A revoked admin who is invited again gets only the role that is asked for.
    if admin or not user.link_hash:
        user.role = Role.ADMIN if admin else Role.RATER
    _end_access(session, user)
    secret = secrets.token_urlsafe(24)
    user.link_hash = _digest(secret)
    return Invitation(user, f"{load_settings(session).address}{JOIN_PATH}/{secret}")


def _end_access(session: Session, user: User) -> None:
    user.link_hash = None
    session.execute(delete(Login).where(Login.user_id == user.id))


def _digest(secret: str) -> str:
    # The secrets are long and random, so a fast hash is as good as a slow one.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
