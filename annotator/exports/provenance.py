"""Who and what is behind an export's labels, without anybody's name."""

from dataclasses import dataclass

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from annotator.crowd import audits
from annotator.exports.sheet import ExportReport
from db.tables import Rating, User


@dataclass(frozen=True)
class Provenance:
    raters: int  # whose ratings count
    simulated_raters: int  # of those
    ratings: int  # one for each of those raters and each image that they rated
    imported_ratings: int  # of those
    excluded_raters: list[str]  # pseudonyms
    audit: audits.Promise | None  # if the export holds labels of the model's


def load_provenance(session: Session, report: ExportReport) -> Provenance:
    images = func.count(distinct(Rating.image_id))
    work = session.execute(
        select(
            User.simulated, images.label("images"), images.filter(Rating.imported).label("imported")
        )
        .join(Rating)
        .where(~User.excluded)
        .group_by(User.id)
    ).all()
    excluded = select(User.pseudonym).where(User.excluded).order_by(User.pseudonym)
    return Provenance(
        len(work),
        sum(rater.simulated for rater in work),
        sum(rater.images for rater in work),
        sum(rater.imported for rater in work),
        list(session.scalars(excluded)),
        audits.promise(session) if report.counts.get("model_labelled") else None,
    )
