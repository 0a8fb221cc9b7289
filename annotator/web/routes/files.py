"""Images. They go through here, as Streamlit's own media addresses have no owner."""

import io
import threading
from pathlib import Path

from PIL import Image as Picture
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from annotator.crowd import permissions
from annotator.decoding import decode
from annotator.web.served import served_project
from db.tables import Image

THUMBNAIL_SIZE = (360, 360)
# The address is the content's hash, so a copy never goes stale.
_KEEP = {"Cache-Control": "private, max-age=3600"}
_one_at_a_time = threading.Lock()  # a large original takes hundreds of megabytes to decode


def image(request: Request) -> Response:
    return Response(_display_copy(request).read_bytes(), media_type="image/jpeg", headers=_KEEP)


def full_size(request: Request) -> Response:
    """Every pixel of the original, for zooming. Never its bytes, which can hold a location."""
    found, data = _visible(request), io.BytesIO()
    original = served_project().original_path(found.sha256, found.suffix)
    with _one_at_a_time:
        picture = decode(original.read_bytes(), full_size=True).display
        picture.save(data, "JPEG", quality=92, subsampling=0)
    return Response(data.getvalue(), media_type="image/jpeg", headers=_KEEP)


def thumbnail(request: Request) -> Response:
    data = io.BytesIO()
    with Picture.open(_display_copy(request)) as picture:
        picture.thumbnail(THUMBNAIL_SIZE)
        picture.save(data, "JPEG", quality=80)
    return Response(data.getvalue(), media_type="image/jpeg", headers=_KEEP)


def _visible(request: Request) -> Image:
    found = permissions.visible_image(served_project(), request.user, request.path_params["sha256"])
    if found is None:
        raise HTTPException(404)
    return found


def _display_copy(request: Request) -> Path:
    path = served_project().display_path(_visible(request).sha256)
    if not path.is_file():
        raise HTTPException(404)
    return path


ROUTES = [
    Route("/images/{sha256}", image),
    Route("/full-size/{sha256}", full_size),
    Route("/thumbnails/{sha256}", thumbnail),
]
