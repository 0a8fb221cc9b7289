"""Small pages that say one thing, for answers that do not come from Streamlit."""

import re
from html import escape
from pathlib import Path
from string import Template

from starlette.responses import HTMLResponse, Response

DATABASE_DOWN = "The project's database does not answer. Try again in a moment."

_PAGE = Template(Path(__file__).with_name("message.html").read_text(encoding="utf-8"))
# The address of such a page can be a personal link, which must not follow a click into a log.
_HEADERS = {"Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}
_COMMAND = re.compile(r"`(fivefold [\w -]+)`")


def quote_commands(message: str) -> str:
    """Put a message's commands in quotes. Plain text would show their backticks as they are."""
    return _COMMAND.sub(r'"\1"', message)


def message_page(
    status_code: int, title: str, *paragraphs: str, links: dict[str, str] | None = None
) -> Response:
    """An HTML page with a title, paragraphs of plain text, and links by their labels."""
    body = "".join(f"<p>{escape(quote_commands(text))}</p>" for text in paragraphs)
    for label, address in (links or {}).items():
        body += f'<p><a href="{escape(address)}">{escape(label)}</a></p>'
    return HTMLResponse(_PAGE.substitute(title=escape(title), body=body), status_code, _HEADERS)


def no_link_page(status_code: int) -> Response:
    return message_page(
        status_code,
        "Open your personal link",
        "Fivefold has no passwords and no sign-up. Each person gets a link from the admin.",
        "If yours led here, it was replaced, revoked or cut short. Ask the admin for a new one.",
        "Are you the admin? The server printed your link, or how to get one, when it started.",
    )


def admins_only_page() -> Response:
    return message_page(
        403,
        "This address is not for raters",
        "Your link lets you rate. The project's other pages are for its admins.",
        links={"Go to your images": "/"},
    )


def not_found_page() -> Response:
    return message_page(
        404,
        "There is nothing at this address",
        "It may be mistyped or cut short, or what was here has been removed.",
        links={"Go to the home page": "/"},
    )


def unknown_host_page() -> Response:
    """The page for an unknown host name.

    It does not give the server's own address away, since another site may be reading it.
    """
    return message_page(
        400,
        "Fivefold does not answer to this name",
        "Use the address in your personal link, or show this page to the project's admin.",
        "Are you the admin? Behind a tunnel, a proxy or a name of your own, start the server with "
        "--public-url and the address that people type, such as https://labels.example.org.",
    )
