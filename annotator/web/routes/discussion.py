"""The routes of the discussion page."""

from annotator.crowd.admin import decisions
from annotator.crowd.desk import disputes
from annotator.crowd.people import permissions
from annotator.crowd.record import consensus
from annotator.project import Project
from annotator.web.routes.api import Body, Id, attribute_json, image_json, json_route
from db.tables import User
from db.vocabulary import DISPUTED, AttributeStatus


class About(Body):
    image: Id


class Remark(About):
    comment: str = ""


class Revision(Remark):
    strengths: dict[Id, float]
    replaces: dict[Id, float] | None = None  # the rater's own strengths, as the page showed them


class Decision(Remark):
    labels: dict[Id, bool]


class Wholesale(Body):
    images: list[Id]
    step: AttributeStatus


def lists(project: Project, user: User, _body: Body) -> object:
    image_ids = {"inbox": disputes.inbox(project, user)}
    if permissions.is_admin(user):
        return image_ids | {step: disputes.at_step(project, user, step) for step in DISPUTED}
    return image_ids | {"answered": disputes.answered(project, user)}


def view(project: Project, user: User, body: About) -> object:
    dispute = disputes.view(project, user, body.image)
    return {
        "image": image_json(dispute.image),
        "attributes": [
            attribute_json(disputed.attribute)
            | {
                "standing": disputed.consensus.standing,
                "mean": disputed.consensus.strength,
                "revisable": disputed.revisable is not None,
                "votes": [
                    vars(vote)
                    | {"blind": _strength(vote.blind), "current": _strength(vote.current)}
                    for vote in disputed.votes
                ],
            }
            for disputed in dispute.attributes
        ],
        "comments": [{"voice": c.voice, "text": c.text} for c in dispute.comments],
    }


def comment(project: Project, user: User, body: Remark) -> object:
    disputes.comment(project, user, body.image, body.comment)
    return {"saved": True}


def answer(project: Project, user: User, body: Revision) -> object:
    disputes.answer(project, user, body.image, body.strengths, body.comment, body.replaces)
    return {"saved": True}


def decide(project: Project, user: User, body: Decision) -> object:
    decisions.decide(project, user, body.image, body.labels, body.comment, may_overrule=False)
    return {"saved": True}


def decide_by_the_mean(project: Project, user: User, body: Wholesale) -> object:
    steps = [step for step in DISPUTED if step is body.step]
    return {"decided": decisions.decide_by_the_mean(project, user, body.images, steps)}


def _strength(millionths: int | None) -> float | None:
    return None if millionths is None else millionths / consensus.FULL


ROUTES = [
    json_route("/api/disputes/lists", Body, lists),
    json_route("/api/disputes/view", About, view),
    json_route("/api/disputes/comment", Remark, comment),
    json_route("/api/disputes/answer", Revision, answer),
    json_route("/api/disputes/decide", Decision, decide),
    json_route("/api/disputes/decide-by-the-mean", Wholesale, decide_by_the_mean),
]
