"""What an admin can rule about images. Each ruling is an event, and can be taken back.

A ruling on many images is made a batch at a time, so that raters can go on saving. If it is cut
short, it stands for the images that it has reached.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from annotator.attributes import load_attribute_ids
from annotator.catalogue import require_image
from annotator.crowd import backlog, disputes, permissions, rounds, rules, state
from annotator.crowd.history import load_histories
from annotator.errors import FivefoldError
from annotator.project import Project
from db.tables import Consensus, Event, Image, ReferenceStrength, User
from db.vocabulary import DISPUTED, EventKind, ImageState, Standing


class _Ruling(NamedTuple):
    image_id: int
    attribute_id: int | None = None  # None if all of the image is meant
    value: int | None = None


def decide(
    project: Project, admin: User, image_id: int, labels: Mapping[int, bool], comment: str = ""
) -> None:
    """Fix labels, whatever the crowd says now or later. The strengths stay the means."""
    permissions.require_admin(admin)
    with project.write() as session:
        require_image(session, image_id)
        _check_labels(session, {image_id}, labels)
        if comment.strip():
            disputes.add_comment(session, admin, image_id, comment)
        rulings = [_Ruling(image_id, key, int(label)) for key, label in labels.items()]
        _record(session, admin, EventKind.DECIDED, rulings)


def decide_many(
    project: Project, admin: User, image_ids: Collection[int], attribute_id: int, label: bool
) -> None:
    with project.read() as session:
        _check_labels(session, set(image_ids), {attribute_id: label})
    for batch in _in_batches(project, admin, image_ids):
        with project.write_batch() as session:
            rulings = [_Ruling(image_id, attribute_id, int(label)) for image_id in batch]
            _record(session, admin, EventKind.DECIDED, rulings)


def decide_by_the_mean(
    project: Project,
    admin: User,
    image_ids: Collection[int],
    steps: Collection[Standing] = DISPUTED,
) -> int:
    """Give these images' disputed attributes the label of their mean; returns how many images."""
    decided = 0
    for batch in _in_batches(project, admin, image_ids):
        with project.write_batch() as session:
            histories, rulings = load_histories(session, batch), []
            for image_id, key in _cells_at(session, batch, steps):
                votes = list(histories[image_id].attributes[key].current.values())
                rulings.append(_Ruling(image_id, key, int(rules.is_label(votes))))
            decided += len(_record(session, admin, EventKind.DECIDED, rulings))
    return decided


def reopen(
    project: Project, admin: User, image_ids: Collection[int], attribute_ids: Collection[int]
) -> None:
    """Withdraw any label that is not the crowd's, and have the raters discuss these attributes.

    One that has too few ratings for that goes back to the queue.
    """
    with project.read() as session:
        _check_labels(session, set(image_ids), dict.fromkeys(attribute_ids))
    for batch in _in_batches(project, admin, image_ids):
        with project.write_batch() as session:
            rulings = [_Ruling(image_id, key) for image_id in batch for key in attribute_ids]
            _record(session, admin, EventKind.REOPENED, rulings)
            rounds.take_back(session, batch)


def settle(project: Project, admin: User, image_ids: Collection[int]) -> int:
    """Take the mean of the ratings that these images have; returns how many that finished."""
    finished = 0
    for batch in _in_batches(project, admin, image_ids):
        with project.write_batch() as session:
            cells = _cells_at(session, batch, [Standing.RATING], Consensus.raters > 0)
            rulings = [_Ruling(image_id, key) for image_id, key in cells]
            states = _record(session, admin, EventKind.SETTLED_EARLY, rulings)
        finished += list(states.values()).count(ImageState.FINISHED)
    return finished


def set_aside(project: Project, admin: User, image_ids: Collection[int]) -> None:
    """Mark images unusable: nobody rates them, and they stay out of training and the dataset."""
    for batch in _in_batches(project, admin, image_ids):
        with project.write_batch() as session:
            _record(session, admin, EventKind.SET_ASIDE, [_Ruling(key) for key in batch])


def restore(project: Project, admin: User, image_ids: Collection[int]) -> None:
    """Call images usable, whoever has set them aside or reported them so far."""
    for batch in _in_batches(project, admin, image_ids):
        with project.write_batch() as session:
            _record(session, admin, EventKind.RESTORED, [_Ruling(key) for key in batch])
            rounds.fit_budget(session)


def _in_batches(project: Project, admin: User, image_ids: Iterable[int]) -> Iterator[list[int]]:
    permissions.require_admin(admin)
    backlog.work_off(project)  # a ruling may depend on where an image stands
    return state.in_batches(project, image_ids)


def _check_labels(session: Session, image_ids: set[int], labels: Mapping[int, bool | None]) -> None:
    """Raters are checked against a gold strength, so its label must not come to say otherwise."""
    if not labels.keys() <= set(load_attribute_ids(session)):
        raise FivefoldError("The project has no such attribute.")
    given = select(ReferenceStrength).where(ReferenceStrength.attribute_id.in_(labels))
    for row in session.scalars(given):
        own = rules.is_label([row.millionths])
        if row.image_id in image_ids and labels[row.attribute_id] != own:
            raise FivefoldError(
                "That would contradict the strengths of a gold image or an example. "
                "Change its strengths instead, or first make it an ordinary image."
            )


def _record(
    session: Session, admin: User, kind: EventKind, rulings: Collection[_Ruling]
) -> dict[int, ImageState]:
    """An image that was removed since the admin chose it is passed over."""
    chosen = Image.id.in_({ruling.image_id for ruling in rulings})
    present = set(session.scalars(select(Image.id).where(chosen)))
    events = [
        Event(kind=kind, user_id=admin.id, **ruling._asdict())
        for ruling in rulings
        if ruling.image_id in present
    ]
    return state.record(session, events)


def _cells_at(
    session: Session,
    image_ids: list[int],
    steps: Collection[Standing],
    *conditions: ColumnElement[bool],
) -> list[tuple[int, int]]:
    query = select(Consensus.image_id, Consensus.attribute_id).where(
        Consensus.image_id.in_(image_ids), Consensus.standing.in_(steps), *conditions
    )
    return [(image_id, attribute_id) for image_id, attribute_id in session.execute(query)]
