"""The desk's one exchange: answers go up; receipts and the next images come back."""

from pydantic import Field
from sqlalchemy.orm import Session

from annotator.attributes import load_attributes
from annotator.crowd import disputes, queue, ratings
from annotator.errors import FivefoldError
from annotator.project import Project
from annotator.web.routes.api import Body, Id, Message, attribute_json, image_json, json_route
from db.tables import User


class Answer(Message):
    key: str = Field(min_length=8, max_length=64)
    image: Id
    strengths: dict[Id, float] | None = None  # None is a skip
    unusable: str | None = None  # a skip's reason, if nobody should rate the image
    seconds: float | None = Field(default=None, ge=0)


class Exchange(Body):
    answers: tuple[Answer, ...] = ()


def exchange(project: Project, rater: User, body: Exchange) -> object:
    """One transaction, which is on the disk before any receipt leaves."""
    with project.write() as session:
        receipts = [
            {"key": a.key, "image": a.image, "refusal": _save(session, rater, a)}
            for a in body.answers
        ]
        hand = queue.deal_in(session, rater)
        attributes = load_attributes(session)
        discussions = disputes.inbox_in(session, rater)
    study = hand.study and {
        "rated": hand.study.rated,
        "quota": hand.study.quota,
        "code": hand.study.completion_code,
        "url": hand.study.completion_url,
    }
    return {
        "receipts": receipts,
        "attributes": [attribute_json(attribute) for attribute in attributes],
        "images": [image_json(card) | {"asks": card.attribute_ids} for card in hand.images],
        "wait": hand.wait and {"reason": hand.wait.name.lower(), "text": hand.wait.value},
        "rated": hand.rated,
        "study": study,
        "discussions": len(discussions),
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
    except FivefoldError as error:
        return str(error)
    return None


ROUTES = [json_route("/api/desk", Exchange, exchange)]
