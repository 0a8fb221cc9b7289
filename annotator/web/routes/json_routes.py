"""Building JSON routes: each checks its body, limits its load, and sends errors as messages."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from annotator.base.errors import FivefoldError
from annotator.crowd.desk.dealing import DealtImage
from annotator.crowd.people.permissions import ConsentNeededError
from annotator.project import Project
from annotator.web.routes.pending_requests import PendingRequests
from annotator.web.served import served_project
from db.tables import Attribute, Image, User

MAX_BODY_BYTES = 64 * 1024
MAX_REQUESTS_AT_ONCE = 10  # by one person to one route. A tab sends one at a time

Id = Annotated[int, Field(ge=1, lt=2**31)]

# An escape in JSON. The group is half of a surrogate pair.
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)", re.IGNORECASE)


class JsonObject(BaseModel):
    """A JSON object in a request. Unknown fields, NaN and infinity are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class RequestBody(JsonObject):
    """The whole body of a request."""

    # Whom the page was opened for. Someone else may have opened their link in this browser
    # since, and must not be credited with the first person's answers.
    sender: str


B = TypeVar("B", bound=RequestBody)


def json_route(path: str, body: type[B], handle: Callable[[Project, User, B], object]) -> Route:
    """A POST route that validates its `body`, and runs `handle` in a thread."""
    return async_json_route(
        path, body, lambda user, sent: run_in_threadpool(handle, served_project(), user, sent)
    )


def async_json_route(
    path: str, body: type[B], handle: Callable[[User, B], Awaitable[object]]
) -> Route:
    """A POST route that validates its `body`, and awaits `handle`."""
    pending = PendingRequests(MAX_REQUESTS_AT_ONCE)
    # Each person's requests run one at a time, so that everyone else's fit in between.
    locks = defaultdict[int, asyncio.Lock](asyncio.Lock)

    async def endpoint(request: Request) -> Response:
        # A form on another site cannot send this type.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return _error(415, "The body must be JSON.")
        raw = b""
        try:
            async for chunk in request.stream():
                raw += chunk
                if len(raw) > MAX_BODY_BYTES:
                    return _error(413, f"A request can have {MAX_BODY_BYTES // 1024} KB at most.")
            parsed = body.model_validate_json(_replace_lone_surrogates(raw), strict=True)
        except ClientDisconnect:
            return _error(400, "The request was cut short.")
        except ValidationError as error:
            fault = error.errors()[0]
            return _error(422, f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}.")
        if parsed.sender != request.user.pseudonym:
            return _error(401, "Someone else's link is open in this browser.")
        if pending.is_full(request.user.id):
            return _error(429, "Too many of your requests are waiting. Close some of your tabs.")
        try:
            with pending.counting(request.user.id):
                async with locks[request.user.id]:
                    reply = await handle(request.user, parsed)
        except ConsentNeededError as error:
            return JSONResponse({"error": str(error), "consentNeeded": True}, 403)
        except FivefoldError as error:
            return _error(409, str(error))
        return JSONResponse(reply)

    return Route(path, endpoint, methods=["POST"])


def image_json(image: Image | DealtImage) -> dict[str, object]:
    """An image as the desk gets it: with no hint at a label, such as a file name or a split."""
    return {
        "id": image.id,
        "url": f"/images/{image.sha256}",
        "width": image.width,
        "fullUrl": f"/full-size/{image.sha256}",
    }


def attribute_json(attribute: Attribute) -> dict[str, object]:
    return {"id": attribute.id, "name": attribute.name, "description": attribute.description}


def _replace_lone_surrogates(json: bytes) -> bytes:
    """Put U+FFFD in place of any half of a character, which a browser sends for a cut emoji.

    A refusal would leave that answer in the browser's outbox, and every later one behind it.
    """
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], json)


def _error(status_code: int, message: str) -> Response:
    return JSONResponse({"error": message}, status_code)
