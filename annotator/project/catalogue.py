"""Looking up images, their file names and their sets of near-duplicates."""

from collections.abc import Iterable, Iterator

from sqlalchemy import ScalarSelect, func, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.project.project import Project
from db.batches import batches
from db.tables import Image, ImageName

NO_SUCH_IMAGE = "The project has no such image."


def first_file_name() -> ScalarSelect[str]:
    """A column to select beside `Image`: its `file`, or the first in order if it has several."""
    return select(func.min(ImageName.file)).where(ImageName.image_id == Image.id).scalar_subquery()


def count_images(project: Project) -> int:
    with project.read() as session:
        return session.scalars(select(func.count()).select_from(Image)).one()


def require_image(session: Session, image_id: int) -> Image:
    if image := session.get(Image, image_id):
        return image
    raise FivefoldError(NO_SUCH_IMAGE)


def file_names_by_id(project: Project, image_ids: Iterable[int]) -> dict[int, str]:
    """Each image's first file name, by image id."""
    with project.read() as session:
        return {
            image_id: file
            for batch in batches(image_ids)
            for image_id, file in session.execute(
                select(Image.id, first_file_name()).where(Image.id.in_(batch))
            )
        }


def all_file_names(project: Project, image_ids: Iterable[int]) -> list[str]:
    """All file names of these images, sorted. Identical files are one image with several names."""
    with project.read() as session:
        return sorted(
            file
            for batch in batches(image_ids)
            for file in session.scalars(select(ImageName.file).where(ImageName.image_id.in_(batch)))
        )


def images_with_file_names(
    project: Project, image_ids: Iterable[int], limit: int
) -> list[tuple[Image, list[str]]]:
    """The `limit` images with the lowest of these ids, each with all its file names."""
    with project.read() as session:
        images = session.scalars(select(Image).where(Image.id.in_(sorted(image_ids)[:limit]))).all()
    return [(image, all_file_names(project, [image.id])) for image in images]


def count_near_duplicates(project: Project) -> tuple[int, int]:
    """The number of near-duplicate sets, and of their images other than the first of each."""
    leader = Image.near_duplicate_of
    counts = select(func.count(leader.distinct()), func.count()).where(leader.is_not(None))
    with project.read() as session:
        sets, followers = session.execute(counts).one()
    return sets, followers


def near_duplicate_sets(
    project: Project, skip: int = 0, limit: int | None = None
) -> Iterator[list[tuple[Image, str]]]:
    """Yield sets of near-duplicates, largest first, as (image, `file`) in the order of import."""
    leader = Image.near_duplicate_of
    largest = select(leader).where(leader.is_not(None)).group_by(leader)
    largest = largest.order_by(func.count().desc(), leader).offset(skip).limit(limit)
    with project.read() as session:
        for first in session.scalars(largest).all():
            members = select(Image, first_file_name()).where(
                (Image.id == first) | (leader == first)
            )
            yield [(image, file) for image, file in session.execute(members.order_by(Image.id))]
