"""People, their personal links and their cookies. Only hashes of the secrets are stored."""

import hashlib
import secrets
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import bindparam, delete, distinct, func, select, update
from sqlalchemy.orm import Session

from annotator.base import clock
from annotator.base.errors import FivefoldError
from annotator.base.text import clean_name, fold
from annotator.crowd.record import stored_state
from annotator.project import Project
from annotator.project.settings import load_settings
from db.tables import Login, Participation, Rating, User
from db.vocabulary import Role

JOIN_PATH = "/join"
# A person keeps their newest logins, and gets no more than this many within an hour.
MAX_LOGINS = 100

_BY_COOKIE = select(User).join(Login).where(Login.cookie_hash == bindparam("cookie_hash"))


class TooManyLoginsError(FivefoldError):
    def __init__(self) -> None:
        super().__init__(
            f"It was opened {MAX_LOGINS} times within an hour, which is the limit. Browsers that "
            "are signed in still work. Try again later, or ask the admin for a new link."
        )


@dataclass(frozen=True)
class Invitation:
    """A person and their new personal link."""

    user: User
    link: str


@dataclass(frozen=True)
class Member:
    """A person and how many images they have rated."""

    user: User
    images_rated: int


def find_user(session: Session, name: str) -> User | None:
    """Find a person by name or pseudonym, in any letter case."""
    folded = fold(name)
    return session.scalar(select(User).where(User.pseudonym == folded)) or session.scalar(
        select(User).where(User.folded_name == folded)
    )


def add_user(session: Session, name: str) -> User:
    """Add a rater who has no link yet."""
    name = clean_name(name, "a person")
    return _add(session, User(name=name, folded_name=fold(name)))


def add_paid_user(session: Session, prolific_id: str) -> User:
    """Add a rater from Prolific, named after their Prolific ID."""
    # No typed name folds to one with an underscore, so an ID can never pass for a colleague.
    name, folded_name = f"Prolific {prolific_id}", f"prolific_{prolific_id}"
    return _add(session, User(name=name, folded_name=folded_name, prolific_id=prolific_id))


def invite(
    project: Project, name: str, *, admin: bool | None = None, simulated: bool = False
) -> Invitation:
    """Issue a personal link, which replaces that person's earlier one.

    Args:
        admin: None keeps their role, and a newcomer is a rater. For an admin whose access was
            revoked it must be given, since neither role is a safe guess.
    """
    with project.write() as session:
        user = find_user(session, name) or add_user(session, name)
        user.simulated |= simulated
        if admin is None and is_revoked_admin(user):
            raise FivefoldError(
                f'"{user.name}" was an admin until their access was revoked. '
                "Add --admin or --rater to say what they are now."
            )
        return _issue_link(session, user, admin)


def invite_newcomers(project: Project, names: list[str], *, admin: bool) -> list[Invitation]:
    """Issue links for several people, or for none if that would replace somebody's link."""
    if not names:
        raise FivefoldError("Type at least one name.")
    for name, times in Counter(map(fold, names)).items():
        if times > 1:
            raise FivefoldError(f'The name "{name}" is listed twice. Nobody was invited.')
    invitations = []
    with project.write() as session:
        for name in names:
            user = find_user(session, name) or add_user(session, name)
            if user.link_hash:
                raise FivefoldError(
                    f'The name "{user.name}" is taken. Give each person a name of their own, '
                    "or make that person a new link. Nobody was invited."
                )
            if is_revoked_admin(user) and not admin:
                raise FivefoldError(
                    f'"{user.name}" was an admin until their access was revoked. Under "The team", '
                    "invite them again as an admin or as a rater. Nobody was invited."
                )
            invitations.append(_issue_link(session, user, admin))
    return invitations


def is_revoked_admin(user: User) -> bool:
    return user.role is Role.ADMIN and not user.link_hash


def revoke(project: Project, user_id: int) -> None:
    """End a person's access at once. Their ratings stay, and no discussion waits for them."""
    with project.write() as session:
        _end_access(session, session.get_one(User, user_id))
        own = update(Participation).where(Participation.user_id == user_id)
        session.execute(own.values(session_hash=None))
        stored_state.refresh_disputed(session)


def owner_of(project: Project, secret: str) -> User | None:
    """The person whose link has this secret."""
    with project.read() as session:
        return session.scalar(select(User).where(User.link_hash == digest(secret)))


def owner_of_link(project: Project, link: str) -> User | None:
    """The person whose whole link this is. None once it has been replaced or revoked."""
    return owner_of(project, link.rpartition("/")[2])


def sign_in(project: Project, secret: str) -> str | None:
    """Exchange a link's secret for a cookie's, or None if it is nobody's."""
    # Check in a read first, so that a request that will be refused never takes the write lock.
    if (owner := owner_of(project, secret)) is None:
        return None
    with project.read() as session:
        _refuse_too_many_logins(session, owner.id)
    with project.write() as session:
        user_id = session.scalar(select(User.id).where(User.link_hash == digest(secret)))
        return None if user_id is None else start_login(session, user_id)


def start_login(session: Session, user_id: int) -> str:
    """Start a login and return its cookie. Past `MAX_LOGINS`, it replaces their oldest."""
    _refuse_too_many_logins(session, user_id)
    newest_first = select(Login.cookie_hash).filter_by(user_id=user_id).order_by(Login.at.desc())
    session.execute(delete(Login).where(Login.cookie_hash.in_(newest_first.offset(MAX_LOGINS - 1))))
    cookie = new_secret()
    session.add(Login(cookie_hash=digest(cookie), user_id=user_id, at=clock.now()))
    return cookie


def signed_in(project: Project, cookie: str | None) -> User | None:
    """The person whom this cookie signs in, if any."""
    if not cookie:
        return None
    with project.read() as session:
        return session.scalar(_BY_COOKIE, {"cookie_hash": digest(cookie)})


def members(project: Project) -> list[Member]:
    """Everyone in the project, in the order in which they were added."""
    rated = select(func.count(distinct(Rating.image_id))).where(Rating.user_id == User.id)
    with project.read() as session:
        rows = session.execute(select(User, rated.scalar_subquery()).order_by(User.id))
        return [Member(user, count) for user, count in rows]


def admins(project: Project) -> list[User]:
    """The admins who have a link."""
    query = select(User).where(User.role == Role.ADMIN, User.link_hash.is_not(None))
    with project.read() as session:
        return list(session.scalars(query.order_by(User.id)))


def new_secret() -> str:
    return secrets.token_hex(20)  # chat apps drop a final "-" or "_" from a link


def digest(secret: str) -> str:
    """The hash under which a secret is stored."""
    # The secrets are long and random, so a fast hash is as good as a slow one.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _add(session: Session, user: User) -> User:
    # Random, so that it tells nothing and is not mistaken for another project's pseudonym.
    user.pseudonym = f"rater-{secrets.token_hex(5)}"
    session.add(user)
    session.flush()
    return user


def _refuse_too_many_logins(session: Session, user_id: int) -> None:
    now = clock.now()
    recent = Login.user_id == user_id, Login.at.between(now - timedelta(hours=1), now)
    if session.scalars(select(func.count()).where(*recent)).one() >= MAX_LOGINS:
        raise TooManyLoginsError


def _issue_link(session: Session, user: User, admin: bool | None) -> Invitation:
    if user.prolific_id:
        raise FivefoldError("A paid rater comes in through their study, and has no personal link.")
    if admin is not None:
        user.role = Role.ADMIN if admin else Role.RATER
    _end_access(session, user)
    secret = new_secret()
    user.link_hash, user.last_seen_at = digest(secret), clock.now()
    return Invitation(user, f"{load_settings(session).address}{JOIN_PATH}/{secret}")


def _end_access(session: Session, user: User) -> None:
    user.link_hash = None
    session.execute(delete(Login).where(Login.user_id == user.id))
