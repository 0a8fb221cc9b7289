"""The JPEGs of an image that a browser gets: for the desk, at full size, and as a thumbnail.

None has the original's metadata, which can hold a location. Each function takes the same
arguments, and raises `OSError` if the image's file is lost.
"""

import io

from annotator.images import image_files, linked
from annotator.images.decoding import decode
from annotator.project import Project
from db.tables import Image, User

THUMBNAIL_SIZE = (360, 360)


def display(project: Project, user: User, image: Image) -> bytes:
    """The display copy. An image that this user holds is set aside if its original is lost."""
    try:
        return image_files.read_display(project, image.sha256)
    except linked.LostOriginalError:
        linked.set_aside_if_held(project, image.id, user)
        raise


def full_size(project: Project, _user: User, image: Image) -> bytes:
    """Every pixel of the original, encoded anew, for zooming."""
    original, data = image_files.read_original(project, image.sha256, image.suffix), io.BytesIO()
    decode(original, full_size=True).display.save(data, "JPEG", quality=92, subsampling=0)
    return data.getvalue()


def thumbnail(project: Project, _user: User, image: Image) -> bytes:
    data = io.BytesIO()
    with image_files.open_display(project, image.sha256) as picture:
        picture.thumbnail(THUMBNAIL_SIZE)
        picture.save(data, "JPEG", quality=80)
    return data.getvalue()
