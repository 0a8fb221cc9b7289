"""The one door. Every request passes it, Streamlit's own included."""

from html import escape
from pathlib import Path
from string import Template

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from annotator.crowd import accounts, permissions, studies
from annotator.web.served import cookie_name, served_project

# None of these holds anything of the project's.
PUBLIC = (
    f"{accounts.JOIN_PATH}/",
    f"{studies.STUDY_PATH}/",
    "/static/",
    "/_stcore/health",
    "/_stcore/host-config",
)
ADMIN_ONLY = ("/exports/", "/media/", "/_stcore/upload_file", "/_stcore/metrics")

_HEADERS = {
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "private, no-cache",
}
_PAGE = Template(Path(__file__).with_name("message.html").read_text(encoding="utf-8"))


def message_page(
    status_code: int, title: str, *paragraphs: str, links: dict[str, str] | None = None
) -> Response:
    body = "".join(f"<p>{escape(text)}</p>" for text in paragraphs)
    for label, address in (links or {}).items():
        body += f'<p><a href="{escape(address)}">{escape(label)}</a></p>'
    return HTMLResponse(_PAGE.substitute(title=escape(title), body=body), status_code)


def no_link_page(status_code: int) -> Response:
    return message_page(
        status_code,
        "Open your personal link",
        "Fivefold has no passwords and no sign-up. Each person gets a link from the admin.",
        "If yours led here, it was replaced, revoked or cut short. Ask the admin for a new one.",
        "Are you the admin? The server printed your link, or how to get one, when it started.",
    )


class Gate:
    """Lets in those with a link's cookie, and leaves who they are in `request.user`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        # One indexed read, which never waits for a writer: cheaper here than in another thread.
        refusal: ASGIApp | None = _refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            refusal = WebSocketClose(code=1008)
        await (refusal or self.app)(scope, receive, send_with_headers)


def _refusal(connection: HTTPConnection) -> Response | None:
    path = connection.scope["path"]
    if not _is_same_origin(connection):
        return PlainTextResponse("Requests from other sites are refused.", 403)
    if path.startswith(PUBLIC):
        return None
    user = accounts.signed_in(served_project(), connection.cookies.get(cookie_name()))
    if user is None:
        return no_link_page(200 if path == "/" else 401)
    if path.startswith(ADMIN_ONLY) and not permissions.is_admin(user):
        return PlainTextResponse("This is for admins only.", 403)
    connection.scope["user"] = user
    return None


def _is_same_origin(connection: HTTPConnection) -> bool:
    """SameSite cookies do not tell ports apart, so another site on this host would get them."""
    origin = connection.headers.get("origin")
    return (
        origin is None
        or origin.partition("://")[2] == connection.headers.get("host")
        or origin == served_project().settings().address  # behind a proxy that rewrites Host
    )
