"""The routes that exchange a personal or study link for a cookie, and hide its secret."""

from datetime import timedelta

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from annotator.base.errors import FivefoldError
from annotator.base.text import counted
from annotator.crowd.people import accounts, permissions, studies
from annotator.web.messages import message_page, no_link_page
from annotator.web.served import cookie_name, served_project

COOKIE_LIFE = timedelta(days=365)


def join(request: Request) -> Response:
    """Sign in with a personal link."""
    project, secret = served_project(), request.path_params["secret"]
    owner = accounts.owner_of(project, secret)
    if owner and not permissions.is_admin(owner) and (question := _ask_admin_first(request)):
        return question
    return _let_in(accounts.sign_in(project, secret))


def join_study(request: Request) -> Response:
    """Enrol or sign in a Prolific participant, or show Prolific's preview."""
    project, given = served_project(), request.query_params
    if studies.is_preview(given.get("SESSION_ID", "")):
        return _preview(studies.find(project, request.path_params["secret"]))
    if question := _ask_admin_first(request):
        return question
    try:
        cookie = studies.enter(
            project,
            request.path_params["secret"],
            given.get("PROLIFIC_PID", ""),
            given.get("SESSION_ID", ""),
            accounts.signed_in(project, request.cookies.get(cookie_name())),
        )
    except FivefoldError as error:
        return message_page(403, "You cannot join this study", str(error))
    return _let_in(cookie)


def _preview(found: studies.StudyProgress | None) -> Response:
    """The page for Prolific's preview of a study.

    It never has the completion code, since any participant can make their link a preview's.
    """
    if found is None:
        return no_link_page(401)
    study = found.study
    free = f"The study has {counted(study.places - found.joined, 'place')} free."
    return message_page(
        200,
        "The study link works",
        "This is a preview, so it takes no place and nothing is recorded.",
        f"Each participant rates {counted(study.quota, 'image')}, and then gets the completion "
        f"code. {'The study is closed to newcomers.' if study.closed else free}",
        "To see what they see, open Rate from your own link. If you are a participant, open the "
        "study from Prolific again.",
    )


def _ask_admin_first(request: Request) -> Response | None:
    """A page that asks before a rater's link replaces an admin's cookie, if it would."""
    user = accounts.signed_in(served_project(), request.cookies.get(cookie_name()))
    if user is None or not permissions.is_admin(user) or "switch" in request.query_params:
        return None
    return message_page(
        200,
        "This link is for a rater",
        "You are signed in here as an admin. If you go on, this browser rates in their name, and "
        "you need your own link to come back. To try their link, use a private window.",
        links={
            "Stay signed in as admin": "/",
            "Go on as the rater": "?" + request.url.include_query_params(switch=1).query,
        },
    )


def _let_in(cookie: str | None) -> Response:
    if cookie is None:
        return no_link_page(401)
    response = RedirectResponse("/", 303, headers={"Cache-Control": "no-store"})
    response.set_cookie(
        cookie_name(),
        cookie,
        max_age=int(COOKIE_LIFE.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=served_project().settings().address.startswith("https://"),
    )
    return response


ROUTES = [
    Route(accounts.JOIN_PATH + "/{secret:path}", join),
    Route(studies.STUDY_PATH + "/{secret:path}", join_study),
]
