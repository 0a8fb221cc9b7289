"""Which tables beside the dataset have anything in them, found out without counting their rows."""

from sqlalchemy import select

from annotator.crowd.record.eligibility import wants_ratings
from annotator.exports import payments
from annotator.exports.formats import Format
from annotator.project import Project
from db.tables import Image, Rating, TrainedModel, User

_NEEDS = {
    Format.RATINGS: (select(Rating.id), "Nobody has rated yet."),
    Format.QUEUE: (select(Image.id).where(wants_ratings()), "No image is open for rating."),
    Format.PREDICTIONS: (select(TrainedModel.id), "No model has been trained yet."),
    Format.PAYMENTS: (select(User.id).where(payments.HAS_WORKED), "Nobody has used the desk yet."),
}


def empty_tables(project: Project) -> dict[Format, str]:
    """Each with the reason."""
    with project.read() as session:
        return {
            table: why
            for table, (rows, why) in _NEEDS.items()
            if not session.scalar(select(rows.exists()))
        }
