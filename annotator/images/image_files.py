"""Reaching an image's files, whether the project holds the original or links to it.

Any thread or process may call these, but not inside a write transaction: a linked original that
proves to be lost, or to be back, is put on record.
"""

import io
from contextlib import suppress

from PIL import Image as Picture
from sqlalchemy import select

from annotator.images import linked
from annotator.images.decoding import BadFileError, decode
from annotator.project import Project
from db.tables import Image, LinkedOriginal
from learning.storage.atomic import atomic_write


def read_original(project: Project, sha256: str, suffix: str) -> bytes:
    """Read the bytes that were imported. Raises `OSError` if they are lost or unreadable."""
    try:
        return project.original_path(sha256, suffix).read_bytes()
    except FileNotFoundError:
        with project.read() as session:
            link = session.scalar(select(LinkedOriginal).join(Image).filter_by(sha256=sha256))
        if link is None:
            raise
    return _read_linked(project, link, sha256)


def open_display(project: Project, sha256: str) -> Picture.Image:
    """Open the upright picture that the model sees. Raises `OSError` if it is lost.

    A display copy that has to be made is not saved, so a pass over a linked pool takes no disk.
    """
    with suppress(FileNotFoundError):
        return Picture.open(project.display_path(sha256))
    return Picture.open(io.BytesIO(_make_display(project, sha256)))


def read_display(project: Project, sha256: str) -> bytes:
    """Read the display copy as a JPEG for the desk. A new one is saved for the other raters."""
    with suppress(FileNotFoundError):
        return project.display_path(sha256).read_bytes()
    content = _make_display(project, sha256)
    # Neither a full disk nor a second thread that got there first should cost the rater an image.
    with suppress(OSError), atomic_write(project.display_path(sha256)) as file:
        file.write(content)
    return content


def _make_display(project: Project, sha256: str) -> bytes:
    with project.read() as session:
        suffix = session.scalar(select(Image.suffix).filter_by(sha256=sha256))
    if suffix is None:
        raise FileNotFoundError(f"The project has no image {sha256}.")
    try:
        return decode(read_original(project, sha256, suffix)).display_copy()
    except BadFileError as error:
        raise OSError(f"{project.original_path(sha256, suffix)} {error}") from error


def _read_linked(project: Project, link: LinkedOriginal, sha256: str) -> bytes:
    try:
        content = linked.read(link.path, link.size, sha256)
    except linked.LostOriginalError as error:
        if error.fault is not link.fault:
            with project.write() as session:
                linked.mark_lost(session, link.image_id, error.fault)
        raise
    if link.fault:
        target = linked.LinkTarget(link.image_id, link.path, link.size, link.stamp)
        with project.write() as session:
            linked.mark_found(session, [target])
    return content
