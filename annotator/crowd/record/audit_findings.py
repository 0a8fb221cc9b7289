"""What people say of an audit's sample, beside what the model said."""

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


class Answer(NamedTuple):
    """A label of the model's, and the crowd's if it has given one."""

    model: bool
    people: bool | None


@dataclass(frozen=True)
class Checked:
    """An image of the sample."""

    rank: int
    image_id: int | None  # None once it is removed, as is its state
    state: ImageState | None
    answers: dict[int, Answer]  # by attribute id

    @property
    def is_error(self) -> bool:
        """Anything short of the crowd's word for every label counts against the model."""
        return any(answer.model != answer.people for answer in self.answers.values())


@dataclass(frozen=True)
class Misses:
    """Of one attribute. The first three count the sample's images before the cut."""

    attribute: str
    positives: int  # by the crowd's word
    missed: int  # of those
    false_alarms: int
    limit: int  # on the positives missed among the images that the model labels, at 95%
    at_risk: bool  # the limit would be over a third of the candidates' positives


@dataclass(frozen=True)
class Findings:
    terms: AuditDesign
    sample: list[Checked]

    def count(self, *states: ImageState | None) -> int:
        return sum(each.state in states for each in self.sample)

    @property
    def unrated(self) -> int:
        return self.count(ImageState.OPEN, ImageState.POOL)

    @property
    def unanswered(self) -> int:
        """Images that are errors for want of the crowd's word, and are not going to get it."""
        return sum(
            any(answer.people is None for answer in each.answers.values())
            for each in self.sample
            if each.state in (ImageState.FINISHED, ImageState.UNUSABLE, None)
        )

    @cached_property
    def cut(self) -> int:
        return self.terms.cut(
            np.array([each.rank for each in self.sample if each.is_error], np.intp)
        )

    def errors_before(self, cut: int) -> int:
        return sum(each.is_error for each in self.sample if each.rank < cut)

    def misses(self, names: Mapping[int, str], cut: int, labelled: int) -> list[Misses]:
        size, candidates, rows = self.terms.sample, self.terms.candidates, []
        for key, name in names.items():
            answers = [
                (each.rank, each.answers[key]) for each in self.sample if key in each.answers
            ]
            before = [answer for rank, answer in answers if rank < cut]
            positives = sum(answer.people is True for _, answer in answers)
            missed, unknown = before.count(Answer(False, True)), before.count(Answer(False, None))
            limit = min(
                labelled, unseen_error_bound(missed + unknown, size, candidates, TOTAL_RISK)
            )
            kept = (positives - missed) * candidates / size + missed
            false_alarms = before.count(Answer(True, False))
            yeses = sum(answer.people is True for answer in before)
            rows.append(Misses(name, yeses, missed, false_alarms, limit, limit > kept / 2))
        return rows


def terms_of(audit: Audit, lost: int = 0) -> AuditDesign:
    """`lost` images have left N since the audit counted it."""
    allowed = allowed_errors(audit.max_error, max(0, audit.images - lost))
    return AuditDesign(audit.candidates, audit.sample, allowed, audit.risk)


def count_lost(session: Session, audit: Audit) -> int:
    """How many images of N have come to hold unchecked labels alone, and must widen no cut.

    The sample's are left in N, as they count as errors already.
    """
    sample = select(AuditImage.image_id).filter_by(audit_id=audit.id, sampled=True)
    outside = Image.id.not_in(sample.where(AuditImage.image_id.is_not(None)))
    usable = (Image.id <= audit.last_image_id) & (Image.state != ImageState.UNUSABLE)
    return max(0, count_unchecked(session, usable, outside).wholly - audit.unchecked)


def load_findings(session: Session, audit: Audit, lost: int = 0) -> Findings:
    sampled = (AuditImage.audit_id == audit.id) & AuditImage.sampled.is_(True)
    cells: defaultdict[int | None, dict[int, bool | None]] = defaultdict(dict)
    settled = select(Consensus.image_id, Consensus.attribute_id, Consensus.label)
    of_the_sample = Consensus.image_id.in_(select(AuditImage.image_id).where(sampled))
    # As a column, so that the cells are looked up by image and not by an index on their source.
    rated = settled.add_columns(is_the_crowds(session)).where(of_the_sample)
    for image_id, key, label, by_the_crowd in session.execute(rated):
        cells[image_id][key] = label if by_the_crowd else None

    sample = []
    rows = select(AuditImage.rank, AuditImage.image_id, AuditImage.strengths, AuditImage.confirmed)
    for rank, image_id, stored, confirmed, state in session.execute(
        rows.add_columns(Image.state).outerjoin(Image).where(sampled).order_by(AuditImage.rank)
    ):
        frozen = thaw(stored, audit.attribute_ids)
        model = {key: consensus.is_label([millionths]) for key, millionths in frozen.items()}
        people = model if confirmed else {} if state is ImageState.UNUSABLE else cells[image_id]
        answers = {key: Answer(label, people.get(key)) for key, label in model.items()}
        sample.append(Checked(rank, image_id, state, answers))
    return Findings(terms_of(audit, lost), sample)
