"""Groups: images that belong together, and so must stay on one side of the hold-out."""

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from db.tables import Image

MIN_GIVEN_GROUPS = 10

Group = str | int  # a given group's name, or the id of the leader of a set of near-duplicates


def load_groups(session: Session) -> dict[int, Group]:
    """Each image's group: the given one, else its set of near-duplicates, else itself."""
    use_given = _count_given(session) >= MIN_GIVEN_GROUPS
    query = select(Image.id, Image.group, Image.near_duplicate_of)
    rows = session.execute(query).all()
    given = {image_id: name for image_id, name, _ in rows if use_given and name is not None}
    return {
        image_id: given.get(image_id, image_id if leader is None else given.get(leader, leader))
        for image_id, _, leader in rows
    }


def ignored_groups_notice(session: Session) -> str | None:
    """A notice for the admin, if groups were given but are too few to be used."""
    given = _count_given(session)
    if not 0 < given < MIN_GIVEN_GROUPS:
        return None
    return (
        f"Holding out whole groups takes at least {MIN_GIVEN_GROUPS} of them, and the images have "
        f"{given}. The hold-out ignores them, and keeps only near-duplicates together."
    )


def _count_given(session: Session) -> int:
    return session.scalars(select(func.count(distinct(Image.group)))).one()
