"""Images and exports. They go through here, as Streamlit's own media addresses have no owner."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image as Picture
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from annotator.crowd import permissions
from annotator.errors import FivefoldError
from annotator.exports import formats
from annotator.web.served import served_project

THUMBNAIL_SIZE = (360, 360)
# The address is the content's hash, so a copy never goes stale.
_KEEP = {"Cache-Control": "private, max-age=3600"}


def image(request: Request) -> Response:
    return FileResponse(_display_copy(request), headers=_KEEP)


def thumbnail(request: Request) -> Response:
    data = io.BytesIO()
    with Picture.open(_display_copy(request)) as picture:
        picture.thumbnail(THUMBNAIL_SIZE)
        picture.save(data, "JPEG", quality=80)
    return Response(data.getvalue(), media_type="image/jpeg", headers=_KEEP)


def export(request: Request) -> Response:
    if request.path_params["table"] not in list(formats.Format):
        raise HTTPException(404)
    table = formats.Format(request.path_params["table"])
    folder = Path(tempfile.mkdtemp(prefix="fivefold-"))
    path = folder / f"{table}.csv"
    try:
        formats.export(served_project(), table, path)
    except FivefoldError as error:
        shutil.rmtree(folder)
        raise HTTPException(409, str(error)) from error
    return FileResponse(
        path,
        filename=path.name,
        media_type="text/csv",
        headers={"Cache-Control": "no-store"},
        background=BackgroundTask(shutil.rmtree, folder),
    )


def _display_copy(request: Request) -> Path:
    project = served_project()
    found = permissions.visible_image(project, request.user, request.path_params["sha256"])
    if found is None or not project.display_path(found.sha256).is_file():
        raise HTTPException(404)
    return project.display_path(found.sha256)


ROUTES = [
    Route("/images/{sha256}", image),
    Route("/thumbnails/{sha256}", thumbnail),
    Route("/exports/{table}.csv", export),
]
