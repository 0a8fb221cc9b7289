"""The desk's one exchange: answers go up; receipts and the next images come back."""

from pydantic import Field

from annotator.crowd import disputes, queue, ratings
from annotator.errors import FivefoldError
from annotator.project import Project
from annotator.web.routes.api import Body, Id, Message, attribute_json, image_json, json_route
from db.tables import User


class Answer(Message):
    key: str = Field(min_length=8, max_length=64)
    image: Id
    strengths: dict[Id, float] | None = None  # None is a skip
    seconds: float | None = Field(default=None, ge=0)


class Exchange(Body):
    answers: tuple[Answer, ...] = ()


def exchange(project: Project, rater: User, body: Exchange) -> object:
    receipts = [
        {"key": answer.key, "refusal": _save(project, rater, answer)} for answer in body.answers
    ]
    hand = queue.deal(project, rater)
    return {
        "receipts": receipts,
        "attributes": [attribute_json(attribute) for attribute in project.attributes()],
        "images": [image_json(image) for image in hand.images],
        "wait": hand.wait,
        "rated": hand.rated,
        "discussions": len(disputes.inbox(project, rater)),
    }


def _save(project: Project, rater: User, answer: Answer) -> str | None:
    """None once the answer is committed, or else why it never will be."""
    try:
        if answer.strengths is None:
            ratings.skip(project, rater, answer.image)
        else:
            ratings.rate(
                project,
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
