"""What can truthfully be said of a dataset that holds labels of the model's."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotator.crowd.audits.findings import terms_of
from annotator.crowd.audits.record import audit_behind, live_audit
from annotator.errors import FivefoldError
from annotator.text import counted
from db.tables import Consensus, Image
from db.vocabulary import AuditState, ImageState, Source
from learning.finishing.audit import TOTAL_RISK


@dataclass(frozen=True)
class Promise:
    max_error: float  # ε
    confidence: float  # over all of the project's audits together
    images: int  # N: the usable images when the audit was opened
    finished: int  # of those, now
    model_labelled: int  # finished images with a label of the model's
    audited: int
    audit_errors: int  # among the audited images that the model would have labelled
    bound: int  # images

    @property
    def sentence(self) -> str:
        if not self.model_labelled:
            return "No image has a label of the model's."
        words = (
            f"The model labelled {counted(self.model_labelled, 'image')}, and people checked it on "
            f"a random {self.audited:,}. With {self.confidence:.0%} confidence, at most "
            f"{self.bound:,} of the {self.images:,} images that the audit covered (no more than "
            f"{percent(self.max_error)}) differ in any label from what the crowd would have said."
        )
        if self.finished >= self.images:
            return words
        return (
            f"{words} Only {self.finished:,} are finished so far, so among those the bound is "
            f"{self.bound / self.finished:.1%}."
        )


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def is_model_labelled() -> ColumnElement[bool]:
    """A condition on `Image`: at least one of its labels is the model's."""
    return Image.id.in_(select(Consensus.image_id).where(Consensus.source == Source.MODEL))


def require_whole(session: Session) -> None:
    """Refuse a snapshot in which the model's labels are partly written or partly withdrawn."""
    if audit := audit_behind(session):
        raise FivefoldError(
            f"The model's labels are still being {'written' if audit.cut else 'withdrawn'}. Try "
            "again in a moment. If Fivefold is not being served, `fivefold finish --resume` "
            "completes it."
        )


def promise(session: Session) -> Promise | None:
    """Of the acceptance in force. Raises like `require_whole`, as half of one promises nothing."""
    require_whole(session)
    audit = live_audit(session)
    if audit is None or audit.state is not AuditState.ACCEPTED:
        return None
    covered = select(func.count(Image.id)).where(
        Image.state == ImageState.FINISHED, Image.id <= audit.last_image_id
    )
    labelled = session.scalars(covered.where(is_model_labelled())).one()
    return Promise(
        max_error=audit.max_error,
        confidence=1 - TOTAL_RISK,
        images=audit.images,
        finished=session.scalars(covered).one(),
        model_labelled=labelled,
        audited=audit.sample,
        audit_errors=audit.errors,
        bound=min(labelled, terms_of(audit).bound(audit.errors)),
    )
