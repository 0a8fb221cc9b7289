"""Exchanges a personal link for a cookie, and takes the secret out of the address bar."""

from datetime import timedelta

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from annotator.crowd import accounts
from annotator.web.gate import no_link_page
from annotator.web.served import cookie_name, served_project

COOKIE_LIFE = timedelta(days=365)


def join(request: Request) -> Response:
    project = served_project()
    cookie = accounts.sign_in(project, request.path_params["secret"])
    if cookie is None:
        return no_link_page(401)
    response = RedirectResponse("/", 303, headers={"Cache-Control": "no-store"})
    response.set_cookie(
        cookie_name(),
        cookie,
        max_age=int(COOKIE_LIFE.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=project.settings().address.startswith("https://"),
    )
    return response


ROUTES = [Route(accounts.JOIN_PATH + "/{secret:path}", join)]
