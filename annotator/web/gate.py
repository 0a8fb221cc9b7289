"""Access control: the middleware that every request passes, Streamlit's own included."""

import fnmatch
import logging
import re
from functools import cache

from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState

from annotator.base.errors import FivefoldError
from annotator.crowd.people import accounts, permissions, studies
from annotator.project import addresses, databases
from annotator.web import messages
from annotator.web.served import cookie_name, served_project
from db.tables import User


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


_WEBSOCKET = "/_stcore/stream"
# None of these holds anything of the project's.
_FOR_ANYONE = _any_of(
    f"{accounts.JOIN_PATH}/*",
    f"{studies.STUDY_PATH}/*",
    "/static/*",
    "/_stcore/health",
    "/_stcore/host-config",
)
# Every other address is for admins, and so is a new route until it is listed.
_FOR_RATERS = _any_of(
    "/api/desk/*",
    "/images/*",
    "/full-size/*",
    "/thumbnails/*",
    "/api/guide",
    "/api/guide/*",
    *(f"/api/disputes/{name}" for name in ("lists", "view", "comment", "answer")),
    "/desk/*",
    "/",
    "/favicon.png",
    _WEBSOCKET,
    # A page first looks for its server below its own address.
    *(f"/{page}{below}" for page in ("rate", "discuss") for below in ("", "/", "/_stcore/*")),
)
# Streamlit's other ways of signing in and of running a page.
_FOR_NOBODY = _any_of("/auth/*", "/oauth2callback", "/_stcore/agent/*")

_HEADERS = {
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "private, no-cache",
}
_REDRAW = BackMsg(rerun_script=ClientState()).SerializeToString()


class Gate:
    """Checks a request's host, origin and cookie, and puts its sender in `request.user`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._request(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._websocket(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _request(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            refusal: ASGIApp | None = await _refusal(HTTPConnection(scope))
            await (refusal or self.app)(scope, receive, send_with_headers)
        except accounts.TooManyLoginsError as error:
            refusal = messages.message_page(429, "This link was opened too often", str(error))
            await refusal(scope, receive, send_with_headers)
        except FivefoldError as error:  # such as a full disk
            await _unavailable(scope["path"], str(error))(scope, receive, send_with_headers)
        except OperationalError as error:
            # Its words name hosts and files, so only the log has them.
            logging.getLogger(__name__).error(databases.error_message(error))
            down = _unavailable(scope["path"], messages.DATABASE_DOWN)
            await down(scope, receive, send_with_headers)

    async def _websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        if scope["path"] != _WEBSOCKET or not await _admits(connection):
            await WebSocketClose(code=1008)(scope, receive, send)
            return

        async def receive_while_signed_in() -> Message:
            """A websocket outlives a revoked link, and a click would act before any page runs."""
            message = await receive()
            if message["type"] == "websocket.receive" and not await _admits(connection):
                return {"type": "websocket.receive", "bytes": _REDRAW}
            return message

        # Streamlit would judge it again, and behind a proxy ask the internet for its own address.
        del MutableHeaders(scope=scope)["origin"]
        await self.app(scope, receive_while_signed_in, send)


async def _refusal(connection: HTTPConnection) -> Response | None:
    """The response that refuses a request, or None if it may pass."""
    path, host = connection.scope["path"], connection.headers.get("host")
    if host is not None and not addresses.is_own_host(host, _address()):
        return messages.unknown_host_page()
    origin = connection.headers.get("origin")
    if origin is not None and not addresses.is_own_origin(origin, host or "", _address()):
        return PlainTextResponse("Requests from other sites are refused.", 403)
    if _FOR_NOBODY.match(path):
        return PlainTextResponse("Not Found", 404)
    if _FOR_ANYONE.match(path):
        return None
    user = await _signed_in(connection)
    if user is None:
        return messages.no_link_page(200 if path == "/" else 401)
    if not _FOR_RATERS.match(path) and not permissions.is_admin(user):
        return messages.admins_only_page()
    connection.scope["user"] = user
    return None


async def _admits(connection: HTTPConnection) -> bool:
    try:
        return await _refusal(connection) is None
    except (FivefoldError, OperationalError):
        return False


def _unavailable(path: str, why: str) -> Response:
    if path.startswith("/api/"):
        return JSONResponse({"error": why}, 503)
    return messages.message_page(503, "The project cannot be used just now", why)


async def _signed_in(connection: HTTPConnection) -> User | None:
    project, cookie = served_project(), connection.cookies.get(cookie_name())
    if project.database.engine.dialect.name == "sqlite":
        # One indexed read, which never waits for a writer: cheaper here than in another thread.
        return accounts.signed_in(project, cookie)
    # A database server can be slow to answer, and would hold up every other request.
    return await run_in_threadpool(accounts.signed_in, project, cookie)


@cache
def _address() -> str:
    """The server's own address, which is stored as it starts and so can be cached."""
    return served_project().settings().address
