"""Exchanges a personal link, or a study's, for a cookie. The secret leaves the address bar."""

from datetime import timedelta

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from annotator.crowd import accounts, studies
from annotator.errors import FivefoldError
from annotator.web.gate import message_page, no_link_page
from annotator.web.served import cookie_name, served_project

COOKIE_LIFE = timedelta(days=365)


def join(request: Request) -> Response:
    return _let_in(accounts.sign_in(served_project(), request.path_params["secret"]))


def join_study(request: Request) -> Response:
    project, given = served_project(), request.query_params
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
