"""Rounds: which images enter the queue, in which order, and within which budget."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import holdout, state
from annotator.settings import Settings, load_settings
from db.batches import batches
from db.tables import Event, Image, Lease, Pick, Round
from db.vocabulary import ImageState, Split

TEST_EVERY = 5


class Choice(NamedTuple):
    image_id: int
    reason: str


def current_round(session: Session) -> Round | None:
    return session.scalar(select(Round).order_by(Round.number.desc()).limit(1))


def plan_size(settings: Settings) -> int:
    """How many images are ranked at once: a round, and those that a fast rater may draw on."""
    return settings.round_size * (1 + settings.rounds_ahead)


def is_replaceable() -> ColumnElement[bool]:
    """A condition on `Image`: it is open, and nobody has rated, skipped or is looking at it."""
    leased = exists().where(Lease.image_id == Image.id, Lease.expires_at > clock.now())
    touched = exists().where(Event.image_id == Image.id)
    return (Image.state == ImageState.OPEN) & (Image.raters == 0) & ~leased & ~touched


def open_round(
    session: Session, ranking: Sequence[Choice] = (), model_id: int | None = None
) -> tuple[int, int]:
    """Replace the picks that nobody has started; returns the round's number and its size.

    The round follows the selector's `ranking`, and seeded random order where that ends.
    """
    settings = load_settings(session)
    if holdout.has_undrawn(session):
        holdout.draw(session)
    replaced = session.scalars(select(Image.id).where(is_replaceable())).all()
    for batch in batches(replaced):
        back_to_pool = update(Image).values(round=None, position=None, reason=None)
        session.execute(back_to_pool.where(Image.id.in_(batch)))
    state.refresh(session, replaced)

    last = current_round(session)
    number = last.number if last else 1
    if last and session.scalars(select(exists().where(Image.round == number))).one():
        number += 1  # a round that was replaced whole passes its number on
    session.merge(Round(number=number, at=clock.now(), model_id=model_id))
    open_started(session)
    plan(session, ranking)
    return number, open_picks(session, settings.round_size)


def plan(session: Session, ranking: Sequence[Choice] = ()) -> None:
    """Line up the next images of the pool, with a test image in every fifth place."""
    size = plan_size(load_settings(session))
    if holdout.has_undrawn(session):
        holdout.draw(session)
    tests = deque(Choice(key, "hold-out") for key in _shuffled(session, size, Split.TEST))
    others = deque(_in_order(session, ranking, size))
    session.execute(delete(Pick))
    for rank in range(1, min(size, len(tests) + len(others)) + 1):
        take_test = tests and (rank % TEST_EVERY == 0 or not others)
        image_id, reason = (tests if take_test else others).popleft()
        session.add(Pick(rank=rank, image_id=image_id, reason=reason))


def open_picks(session: Session, count: int) -> int:
    """Open the next `count` picks, as far as the budget goes; returns how many it opened."""
    waiting = select(Pick.image_id, Pick.reason).join(Image).where(Image.state == ImageState.POOL)
    rows = session.execute(waiting.order_by(Pick.rank).limit(count))
    return _open(session, [Choice(*row) for row in rows])


def open_started(session: Session) -> None:
    """Queue the partly rated images of the pool, so that no rating goes to waste."""
    started = select(Image.id).where(Image.state == ImageState.POOL, Image.raters > 0)
    ids = session.scalars(started.order_by(Image.raters.desc(), Image.shuffle))
    _open(session, [Choice(image_id, "started") for image_id in ids])


def budget_left(session: Session, settings: Settings) -> int | None:
    """The ratings that are neither given nor needed by an open image; None without a budget."""
    if settings.budget is None:
        return None
    committed = select(func.coalesce(func.sum(Image.raters + Image.ratings_needed), 0))
    return settings.budget - session.scalars(committed).one()


def _open(session: Session, choices: Sequence[Choice]) -> int:
    if not choices:
        return 0
    settings, last = load_settings(session), current_round(session)
    number = last.number if last else 1
    position = session.scalar(select(func.max(Image.position))) or 0
    left, opened = budget_left(session, settings), 0
    while opened < len(choices):
        # An image needs `raters` ratings at most. One that was started needs fewer, so look again.
        affordable = choices[opened:][: None if left is None else max(0, left // settings.raters)]
        if not affordable:
            break
        rows = [
            {"id": image_id, "round": number, "position": position + place, "reason": reason}
            for place, (image_id, reason) in enumerate(affordable, opened + 1)
        ]
        session.execute(update(Image), rows)
        state.refresh(session, [choice.image_id for choice in affordable])
        left, opened = budget_left(session, settings), opened + len(affordable)
    return opened


def _in_order(session: Session, ranking: Sequence[Choice], size: int) -> Iterator[Choice]:
    """Pool images outside the test sample, each once, in the order in which they are wanted."""
    # People went on rating while the selector ran.
    free = select(Image.id).where(Image.state == ImageState.POOL, Image.split == Split.TRAIN)
    still_free = {
        image_id
        for batch in batches(choice.image_id for choice in ranking)
        for image_id in session.scalars(free.where(Image.id.in_(batch)))
    }
    yield from (choice for choice in ranking if choice.image_id in still_free)

    is_first = Image.near_duplicate_of.is_(None)
    firsts = _shuffled(session, size, Split.TRAIN, is_first)
    near_duplicates = _shuffled(session, size, Split.TRAIN, ~is_first)
    yield from (
        Choice(key, "random") for key in (*firsts, *near_duplicates) if key not in still_free
    )
    yield from (Choice(key, "reserve") for key in _shuffled(session, size, Split.RESERVE))


def _shuffled(
    session: Session, limit: int, split: Split, *conditions: ColumnElement[bool]
) -> Sequence[int]:
    pool = select(Image.id).where(Image.state == ImageState.POOL, Image.split == split, *conditions)
    return session.scalars(pool.order_by(Image.shuffle).limit(limit)).all()
