"""What an admin can rule about images. Each ruling is an event, and can be taken back."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from annotator.attributes import load_attribute_ids
from annotator.catalogue import require_image
from annotator.crowd import disputes, permissions, rounds, rules, state
from annotator.crowd.history import load_histories
from annotator.errors import FivefoldError
from annotator.project import Project
from db.batches import batches
from db.tables import Consensus, Event, ReferenceStrength, User
from db.vocabulary import DISPUTED, EventKind, ImageState, Standing

Cell = tuple[int, int | None]  # an image's id, with an attribute's unless all of it is meant


def decide(
    project: Project, admin: User, image_id: int, labels: Mapping[int, bool], comment: str = ""
) -> None:
    """Fix labels, whatever the crowd says now or later. The strengths stay the means."""
    with project.write() as session:
        require_image(session, image_id)
        if comment.strip():
            disputes.add_comment(session, admin, image_id, comment)
        _decide(session, admin, {(image_id, key): label for key, label in labels.items()})


def decide_many(
    project: Project, admin: User, image_ids: Collection[int], attribute_id: int, label: bool
) -> None:
    with project.write() as session:
        _decide(session, admin, {(image_id, attribute_id): label for image_id in image_ids})


def decide_by_the_mean(
    project: Project,
    admin: User,
    image_ids: Collection[int],
    steps: Collection[Standing] = DISPUTED,
) -> int:
    """Give these images' disputed attributes the label of their mean; returns how many images."""
    with project.write() as session:
        labels = {}
        for batch in batches(image_ids):
            histories = load_histories(session, batch)
            for image_id, attribute_id in _cells_at(session, batch, steps):
                votes = histories[image_id].attributes[attribute_id].current
                labels[image_id, attribute_id] = rules.is_label(list(votes.values()))
        _decide(session, admin, labels)
        return len({image_id for image_id, _ in labels})


def reopen(
    project: Project, admin: User, image_ids: Collection[int], attribute_ids: Collection[int]
) -> None:
    """Withdraw any label that is not the crowd's, and have the raters discuss these attributes.

    One that has too few ratings for that goes back to the queue.
    """
    with project.write() as session:
        cells = [(image_id, key) for image_id in image_ids for key in attribute_ids]
        _keep_references_true(session, dict.fromkeys(cells))
        _record(session, admin, EventKind.REOPENED, cells)
        rounds.take_back(session, image_ids)


def settle(project: Project, admin: User, image_ids: Collection[int]) -> int:
    """Take the mean of the ratings that these images have; returns how many that finished."""
    with project.write() as session:
        cells = [
            cell
            for batch in batches(image_ids)
            for cell in _cells_at(session, batch, [Standing.RATING], Consensus.raters > 0)
        ]
        states = _record(session, admin, EventKind.SETTLED_EARLY, cells)
        return list(states.values()).count(ImageState.FINISHED)


def set_aside(project: Project, admin: User, image_ids: Collection[int]) -> None:
    """Mark images unusable: nobody rates them, and they stay out of training and the dataset."""
    with project.write() as session:
        _record(session, admin, EventKind.SET_ASIDE, [(image_id, None) for image_id in image_ids])


def restore(project: Project, admin: User, image_ids: Collection[int]) -> None:
    """Call images usable, whoever has set them aside or reported them so far."""
    with project.write() as session:
        _record(session, admin, EventKind.RESTORED, [(image_id, None) for image_id in image_ids])
        rounds.fit_budget(session)


def _decide(session: Session, admin: User, labels: Mapping[tuple[int, int], bool]) -> None:
    permissions.require_admin(admin)
    if not {key for _, key in labels} <= set(load_attribute_ids(session)):
        raise FivefoldError("The project has no such attribute.")
    _keep_references_true(session, labels)
    decided = {"kind": EventKind.DECIDED, "user_id": admin.id}
    state.record(
        session,
        [
            Event(**decided, image_id=image_id, attribute_id=key, value=int(label))
            for (image_id, key), label in labels.items()
        ],
    )


def _keep_references_true(session: Session, labels: Mapping[tuple[int, int], bool | None]) -> None:
    """Raters are checked against a gold strength, so its label must not say otherwise."""
    for row in session.scalars(select(ReferenceStrength)):
        own = rules.is_label([row.millionths])
        if labels.get((row.image_id, row.attribute_id), own) != own:
            raise FivefoldError(
                "That would contradict the strengths of a gold image or an example. "
                "Change its strengths instead, or first make it an ordinary image."
            )


def _record(
    session: Session, admin: User, kind: EventKind, cells: Iterable[Cell]
) -> dict[int, ImageState]:
    permissions.require_admin(admin)
    events = [Event(kind=kind, user_id=admin.id, image_id=i, attribute_id=a) for i, a in cells]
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
