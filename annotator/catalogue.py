"""Looking up images and their names."""

from collections.abc import Iterable

from sqlalchemy import ScalarSelect, func, select
from sqlalchemy.orm import Session

from annotator.errors import FivefoldError
from annotator.project import Project
from db.batches import batches
from db.tables import Image, ImageName


def first_name() -> ScalarSelect[str]:
    """A column beside `Image`: its `file`, or the first in order if it has several."""
    return select(func.min(ImageName.file)).where(ImageName.image_id == Image.id).scalar_subquery()


def require_image(session: Session, image_id: int) -> Image:
    if image := session.get(Image, image_id):
        return image
    raise FivefoldError("The project has no such image.")


def names_of(project: Project, image_ids: Iterable[int]) -> dict[int, str]:
    with project.read() as session:
        return {
            image_id: file
            for batch in batches(image_ids)
            for image_id, file in session.execute(
                select(Image.id, first_name()).where(Image.id.in_(batch))
            )
        }
