"""The images that were added after an audit opened, which it does not cover."""

from sqlalchemy import func, select

from annotator.crowd.transactions import read_labels
from annotator.project import Project
from db.tables import Audit, Image
from db.vocabulary import ImageState


def count_unfinished(project: Project, audit: Audit) -> int:
    """How many of the later images are usable and not finished."""
    unfinished = select(func.count(Image.id)).where(
        Image.id > audit.last_image_id,
        Image.state.not_in([ImageState.FINISHED, ImageState.UNUSABLE]),
    )
    with read_labels(project) as session:
        return session.scalars(unfinished).one()
