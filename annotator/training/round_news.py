"""The sentence in which a retrain announces its round, and what becomes of it later."""

import re

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.queue.rounds import AUDIT_REASONS
from db.tables import Image
from db.vocabulary import ImageState

_ANNOUNCED = re.compile(r"Round (?P<number>\d+) is open, with (?P<size>[\d,]+) new images?\.")


def announce(number: int, size: int) -> str:
    if not size:
        return "No image was opened: the pool or the budget is used up."
    return f"Round {number} is open, with {counted(size, 'new image')}."


def brought_up_to_date(session: Session, outcome: str) -> str | None:
    """A retrain's stored outcome, with what is left of its round. None if nothing is."""
    if not (said := _ANNOUNCED.search(outcome)):
        return outcome
    its_own = (Image.round == int(said["number"])) & Image.reason.not_in(AUDIT_REASONS)
    still_open = select(func.count()).where(its_own, Image.state == ImageState.OPEN)
    left = session.scalars(still_open).one()
    if f"{left:,}" == said["size"]:
        return outcome
    now = f"Round {said['number']} is open, with {counted(left, 'image')} to go."
    return outcome.replace(said[0], now) if left else None
