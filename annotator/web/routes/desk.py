"""The desk's routes: one takes answers and gives receipts, and one deals images."""

from asyncio import wrap_future
from functools import cache, partial

from pydantic import Field
from sqlalchemy.orm import Session

from annotator.attributes import load_attributes
from annotator.crowd import disputes, queue, ratings
from annotator.errors import FivefoldError
from annotator.settings import NewerProjectError
from annotator.shared_writes import SharedWrites
from annotator.web.routes.api import (
    Body,
    Id,
    Message,
    attribute_json,
    awaiting_json_route,
    image_json,
)
from annotator.web.served import served_project
from db.tables import User

# In ratings. Where many discussions are open, counting a rater's own takes longer than a deal.
RECOUNT_EVERY = 10


class Answer(Message):
    key: str = Field(min_length=8, max_length=64)
    image: Id
    strengths: dict[Id, float] | None = None  # None is a skip
    unusable: str | None = None  # a skip's reason, if nobody should rate the image
    seconds: float | None = Field(default=None, ge=0, le=10**9)


class Answers(Body):
    answers: tuple[Answer, ...]


async def save(rater: User, body: Answers) -> object:
    """The answers are on the disk before any receipt leaves."""
    return await wrap_future(_writes().submit(partial(_receipts, rater, body)))


async def deal(rater: User, _body: Body) -> object:
    """It can wait for saves, since the desk has two more images at hand."""
    return await wrap_future(_writes().submit(partial(_hand, rater), can_wait=True))


@cache
def _writes() -> SharedWrites:
    return SharedWrites(served_project())


def _receipts(rater: User, body: Answers, session: Session) -> object:
    receipts = [
        {"key": answer.key, "image": answer.image, "refusal": _save(session, rater, answer)}
        for answer in body.answers
    ]
    return {"receipts": receipts}


def _hand(rater: User, session: Session) -> object:
    hand = queue.deal_in(session, rater)
    attributes = [attribute_json(attribute) for attribute in load_attributes(session)]
    counting = not hand.images or not hand.rated % RECOUNT_EVERY or disputes.are_few(session)
    discussions = {"discussions": len(disputes.inbox_in(session, rater))} if counting else {}
    study = hand.study and {
        "rated": hand.study.rated,
        "quota": hand.study.quota,
        "code": hand.study.completion_code,
        "url": hand.study.completion_url,
    }
    return {
        "attributes": attributes,
        "images": [image_json(card) | {"asks": card.attribute_ids} for card in hand.images],
        "wait": hand.wait and {"reason": hand.wait.name.lower(), "text": hand.wait.value},
        "rated": hand.rated,
        "study": study,
        **discussions,
    }


def _save(session: Session, rater: User, answer: Answer) -> str | None:
    """None if the answer is stored, or else why it never will be."""
    try:
        if answer.strengths is None:
            ratings.skip_in(session, rater, answer.image, answer.unusable)
        else:
            ratings.rate_in(
                session,
                rater,
                answer.image,
                answer.strengths,
                key=answer.key,
                seconds=answer.seconds,
            )
    except NewerProjectError:  # no fault of the answer's, which must stay in the outbox
        raise
    except FivefoldError as error:
        return str(error)
    return None


ROUTES = [
    awaiting_json_route("/api/desk/answers", Answers, save),
    awaiting_json_route("/api/desk/hand", Body, deal),
]
