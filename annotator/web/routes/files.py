"""Images. They go through here, as Streamlit's own media addresses have no owner."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from annotator import image_files, linked
from annotator.crowd import permissions
from annotator.decoding import decode
from annotator.web.served import served_project
from db.tables import Image

THUMBNAIL_SIZE = (360, 360)
# The address is the content's hash, so a copy never goes stale.
_KEEP = {"Cache-Control": "private, max-age=3600"}
_one_at_a_time = threading.Lock()  # a large original takes hundreds of megabytes to decode


def image(request: Request) -> Response:
    project, found = served_project(), _visible(request)
    with _or_not_found():
        try:
            content = image_files.read_display(project, found.sha256)
        except linked.LostOriginalError:
            linked.withhold(project, found.id, request.user)
            raise
    return Response(content, media_type="image/jpeg", headers=_KEEP)


def full_size(request: Request) -> Response:
    """Every pixel of the original, for zooming. Never its bytes, which can hold a location."""
    found, data = _visible(request), io.BytesIO()
    with _or_not_found(), _one_at_a_time:
        original = image_files.read_original(served_project(), found.sha256, found.suffix)
        decode(original, full_size=True).display.save(data, "JPEG", quality=92, subsampling=0)
    return Response(data.getvalue(), media_type="image/jpeg", headers=_KEEP)


def thumbnail(request: Request) -> Response:
    found, data = _visible(request), io.BytesIO()
    with _or_not_found(), image_files.open_display(served_project(), found.sha256) as picture:
        picture.thumbnail(THUMBNAIL_SIZE)
        picture.save(data, "JPEG", quality=80)
    return Response(data.getvalue(), media_type="image/jpeg", headers=_KEEP)


def _visible(request: Request) -> Image:
    found = permissions.visible_image(served_project(), request.user, request.path_params["sha256"])
    if found is None:
        raise HTTPException(404)
    return found


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise HTTPException(404) from None


ROUTES = [
    Route("/images/{sha256}", image),
    Route("/full-size/{sha256}", full_size),
    Route("/thumbnails/{sha256}", thumbnail),
]
