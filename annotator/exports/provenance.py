"""Who and what is behind an export's labels, without anybody's name."""

from dataclasses import dataclass

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from annotator.crowd.finishing import promises
from annotator.crowd.record import audits
from annotator.crowd.record.unchecked_labels import Unchecked, count_unchecked
from annotator.exports.dataset import is_included
from annotator.exports.gathering import Gathering, load_gathering
from annotator.exports.sheet import ExportReport
from db.tables import FeatureSet, Rating, TrainedModel, User


@dataclass(frozen=True)
class AuditedModel:
    method: str | None  # None if that is not on record
    backbone: str
    fine_tuned: bool
    trained_on: int


@dataclass(frozen=True)
class Provenance:
    raters: int  # whose ratings count
    simulated_raters: int  # of those
    ratings: int  # one for each of those raters and each image that they rated
    imported_ratings: int  # of those
    excluded_raters: list[str]  # pseudonyms
    gathering: Gathering
    unchecked: Unchecked  # among the dataset's labels
    audit: promises.Promise | None  # if the export holds labels of the model's, as are the next two
    acceptance: int | None  # which ruling on the audit those labels stand by
    model: AuditedModel | None


def load_provenance(session: Session, report: ExportReport, people_only: bool) -> Provenance:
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
    by_model = bool(report.counts.get("model_labelled"))
    return Provenance(
        len(work),
        sum(rater.simulated for rater in work),
        sum(rater.images for rater in work),
        sum(rater.imported for rater in work),
        list(session.scalars(excluded)),
        load_gathering(session),
        count_unchecked(session, is_included(people_only)),
        promises.promise(session) if by_model else None,
        audits.acceptance_in_force(session) if by_model else None,
        _audited_model(session) if by_model else None,
    )


def _audited_model(session: Session) -> AuditedModel | None:
    if (audit := audits.live_audit(session)) is None:
        return None
    model = session.get_one(TrainedModel, audit.model_id)
    features = session.get_one(FeatureSet, model.feature_set_id)
    tuned = features.tuned_from_id is not None
    return AuditedModel(model.details.get("method"), features.backbone, tuned, model.trained_on)
