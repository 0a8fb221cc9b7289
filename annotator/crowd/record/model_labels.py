"""Finding the images that have a label of the model's."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from db.tables import Consensus, Image
from db.vocabulary import ImageState, Source

_FINISHED = Image.state == ImageState.FINISHED


def is_model_labelled() -> ColumnElement[bool]:
    """A condition on `Image`: at least one of its labels is the model's."""
    return Image.id.in_(select(Consensus.image_id).where(Consensus.source == Source.MODEL))


def count_model_labelled(session: Session) -> int:
    """Count the finished images that have a label of the model's."""
    return session.scalars(select(func.count(Image.id)).where(_FINISHED, is_model_labelled())).one()
