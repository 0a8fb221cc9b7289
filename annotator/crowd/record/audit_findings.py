"""An audit's results: the crowd's labels for its sample, compared with the model's."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd.record import consensus
from annotator.crowd.record.frozen_strengths import thaw
from annotator.crowd.record.unchecked_labels import count_unchecked, is_the_crowds
from db.tables import Audit, AuditImage, Consensus, Image
from db.vocabulary import ImageState
from learning.finishing.audit_design import TOTAL_RISK, AuditDesign, allowed_errors
from learning.finishing.audit_error_bound import unseen_error_bound


class LabelPair(NamedTuple):
    """A label of the model's, and the crowd's if it has given one."""

    model: bool
    crowd: bool | None


@dataclass(frozen=True)
class SampledImage:
    """One image of an audit's sample."""

    rank: int
    image_id: int | None  # None once it is removed, as is its state
    state: ImageState | None
    labels: dict[int, LabelPair]  # by attribute id

    @property
    def is_error(self) -> bool:
        """Whether the crowd has failed to confirm any label, by disagreeing or by giving none."""
        return any(pair.model != pair.crowd for pair in self.labels.values())


@dataclass(frozen=True)
class AttributeErrors:
    """The model's errors on one attribute. The three counts are of the sample before the cut."""

    attribute: str
    positives: int  # by the crowd's labels
    missed: int  # of those
    false_alarms: int
    limit: int  # on the positives missed among the images that the model labels, at 95%
    at_risk: bool  # the limit would be over a third of the candidates' positives


@dataclass(frozen=True)
class AuditFindings:
    """An audit's sample as it is rated so far, with the design that judges it."""

    design: AuditDesign
    sample: list[SampledImage]

    def count(self, *states: ImageState | None) -> int:
        return sum(each.state in states for each in self.sample)

    @property
    def unrated(self) -> int:
        return self.count(ImageState.OPEN, ImageState.POOL)

    @property
    def unanswered(self) -> int:
        """How many images count as errors because they lack a crowd label and will get none."""
        return sum(
            any(pair.crowd is None for pair in each.labels.values())
            for each in self.sample
            if each.state in (ImageState.FINISHED, ImageState.UNUSABLE, None)
        )

    @cached_property
    def cut(self) -> int:
        """How many candidates, from the most confident down, the sample lets the model label."""
        return self.design.cut(
            np.array([each.rank for each in self.sample if each.is_error], np.intp)
        )

    def errors_before(self, cut: int) -> int:
        return sum(each.is_error for each in self.sample if each.rank < cut)

    def misses(self, names: Mapping[int, str], cut: int, labelled: int) -> list[AttributeErrors]:
        """The errors on each attribute, if the model labels `labelled` images up to `cut`."""
        size, candidates, rows = self.design.sample, self.design.candidates, []
        for attribute_id, name in names.items():
            pairs = [
                (each.rank, each.labels[attribute_id])
                for each in self.sample
                if attribute_id in each.labels
            ]
            before = [pair for rank, pair in pairs if rank < cut]
            positives = sum(pair.crowd is True for _, pair in pairs)
            missed = before.count(LabelPair(model=False, crowd=True))
            unknown = before.count(LabelPair(model=False, crowd=None))
            limit = min(
                labelled, unseen_error_bound(missed + unknown, size, candidates, TOTAL_RISK)
            )
            kept = (positives - missed) * candidates / size + missed
            false_alarms = before.count(LabelPair(model=True, crowd=False))
            positives_before_cut = sum(pair.crowd is True for pair in before)
            rows.append(
                AttributeErrors(
                    name, positives_before_cut, missed, false_alarms, limit, limit > kept / 2
                )
            )
        return rows


def design_of(audit: Audit, lost: int = 0) -> AuditDesign:
    """The audit's design, after `lost` images have left N, the count of images that it covers."""
    allowed = allowed_errors(audit.max_error, max(0, audit.images - lost))
    return AuditDesign(audit.candidates, audit.sample, allowed, audit.risk)


def count_newly_unchecked(session: Session, audit: Audit) -> int:
    """Count the images that have left N since the audit counted it.

    They have come to hold unchecked labels alone, and must not widen the cut. Those of the sample
    stay in N, as they count as errors already.
    """
    sample = select(AuditImage.image_id).filter_by(audit_id=audit.id, sampled=True)
    outside = Image.id.not_in(sample.where(AuditImage.image_id.is_not(None)))
    usable = (Image.id <= audit.last_image_id) & (Image.state != ImageState.UNUSABLE)
    return max(0, count_unchecked(session, usable, outside).wholly - audit.unchecked)


def load_findings(session: Session, audit: Audit, lost: int = 0) -> AuditFindings:
    """Compare the crowd's labels for an audit's sample with the model's frozen ones."""
    sampled = (AuditImage.audit_id == audit.id) & AuditImage.sampled.is_(True)
    cells: defaultdict[int | None, dict[int, bool | None]] = defaultdict(dict)
    settled = select(Consensus.image_id, Consensus.attribute_id, Consensus.label)
    of_the_sample = Consensus.image_id.in_(select(AuditImage.image_id).where(sampled))
    # As a column, so that the cells are looked up by image and not by an index on their source.
    rated = settled.add_columns(is_the_crowds(session)).where(of_the_sample)
    for image_id, attribute_id, label, by_the_crowd in session.execute(rated):
        cells[image_id][attribute_id] = label if by_the_crowd else None

    sample = []
    rows = select(AuditImage.rank, AuditImage.image_id, AuditImage.strengths, AuditImage.confirmed)
    for rank, image_id, stored, confirmed, state in session.execute(
        rows.add_columns(Image.state).outerjoin(Image).where(sampled).order_by(AuditImage.rank)
    ):
        frozen = thaw(stored, audit.attribute_ids)
        model = {
            attribute_id: consensus.is_label([millionths])
            for attribute_id, millionths in frozen.items()
        }
        crowd = model if confirmed else {} if state is ImageState.UNUSABLE else cells[image_id]
        pairs = {
            attribute_id: LabelPair(label, crowd.get(attribute_id))
            for attribute_id, label in model.items()
        }
        sample.append(SampledImage(rank, image_id, state, pairs))
    return AuditFindings(design_of(audit, lost), sample)
