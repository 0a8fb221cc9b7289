"""The routes that serve images. Streamlit's own media addresses check no permission."""

import asyncio
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from annotator.crowd.people import permissions
from annotator.images import served_jpegs
from annotator.project import Project
from annotator.web.routes.pending_requests import PendingRequests
from annotator.web.served import served_project
from db.tables import Image, User

# The address is the content's hash, so a copy never goes stale.
_CACHE_HEADERS = {"Cache-Control": "private, max-age=3600"}
_CLIENT_LEFT = 499  # nginx's status for it

MakeJpeg = Callable[[Project, User, Image], bytes]


class _JpegQueue:
    """Serves one size of image, and leaves most of the server's 40 threads to other requests.

    A request that waits holds no thread, and is dropped if its browser has left by its turn.
    """

    def __init__(self, make: MakeJpeg, *, at_once: int, per_person: int) -> None:
        self._make = make
        self._slots = asyncio.Semaphore(at_once)
        self._pending = PendingRequests(per_person)

    async def serve(self, request: Request) -> Response:
        if self._pending.is_full(request.user.id):
            limit = self._pending.limit
            why = f"You have {limit} requests for such images waiting. Try again soon."
            raise HTTPException(429, why, {"Retry-After": "1"})
        with self._pending.counting(request.user.id):
            async with self._slots:
                if await request.is_disconnected():
                    return Response(status_code=_CLIENT_LEFT)
                content = await run_in_threadpool(self._read, request)
        return Response(content, media_type="image/jpeg", headers=_CACHE_HEADERS)

    def _read(self, request: Request) -> bytes:
        project = served_project()
        found = permissions.visible_image(project, request.user, request.path_params["sha256"])
        if found is None:
            raise HTTPException(404)
        try:
            return self._make(project, request.user, found)
        except OSError:
            raise HTTPException(404) from None


ROUTES = [
    Route("/images/{sha256}", _JpegQueue(served_jpegs.display, at_once=16, per_person=50).serve),
    # A large original takes hundreds of megabytes to decode.
    Route("/full-size/{sha256}", _JpegQueue(served_jpegs.full_size, at_once=1, per_person=4).serve),
    Route(
        "/thumbnails/{sha256}", _JpegQueue(served_jpegs.thumbnail, at_once=6, per_person=500).serve
    ),
]
