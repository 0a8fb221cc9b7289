"""Exports. They go through here, as Streamlit's own media addresses have no owner."""

import shutil
import tempfile
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from annotator.errors import FivefoldError
from annotator.exports import formats
from annotator.web.served import served_project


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


ROUTES = [Route("/exports/{table}.csv", export)]
