"""What people say of an audit's sample, beside what the model said."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd import rules
from annotator.crowd.audits.frozen import thaw
from db.tables import Audit, AuditImage, Consensus, Image
from db.vocabulary import ImageState, Source
from learning.finishing.audit import TOTAL_RISK, Terms, allowance
from learning.finishing.limits import unseen_limit


class Answer(NamedTuple):
    """A label of the model's, and people's if they have given one that can be relied on."""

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
        """Anything short of people's word for every label counts against the model."""
        return any(answer.model != answer.people for answer in self.answers.values())


@dataclass(frozen=True)
class Misses:
    """Of one attribute, in the sample."""

    attribute: str
    positives: int  # by people's word, in the whole sample
    missed: int  # of those, before the cut
    false_alarms: int  # before the cut
    limit: int  # on the positives missed among the images that the model labels, at 95%
    at_risk: bool  # the limit would be over a third of the candidates' positives


@dataclass(frozen=True)
class Findings:
    terms: Terms
    sample: list[Checked]

    def count(self, *states: ImageState | None) -> int:
        return sum(each.state in states for each in self.sample)

    @property
    def unrated(self) -> int:
        return self.count(ImageState.OPEN, ImageState.POOL)

    @property
    def unanswered(self) -> int:
        """Images that are errors for want of people's word, and are not going to get it."""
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
            limit = min(labelled, unseen_limit(missed + unknown, size, candidates, TOTAL_RISK))
            kept = (positives - missed) * candidates / size + missed
            false_alarms = before.count(Answer(True, False))
            rows.append(Misses(name, positives, missed, false_alarms, limit, limit > kept / 2))
        return rows


def terms_of(audit: Audit) -> Terms:
    allowed = allowance(audit.max_error, audit.images)
    return Terms(audit.candidates, audit.sample, allowed, audit.risk)


def load_findings(session: Session, audit: Audit) -> Findings:
    sampled = (AuditImage.audit_id == audit.id) & AuditImage.sampled.is_(True)
    cells: defaultdict[int | None, dict[int, bool | None]] = defaultdict(dict)
    settled = select(Consensus.image_id, Consensus.attribute_id, Consensus.label)
    for image_id, key, label, source, strength in session.execute(
        settled.add_columns(Consensus.source, Consensus.strength).where(
            Consensus.image_id.in_(select(AuditImage.image_id).where(sampled))
        )
    ):
        cells[image_id][key] = _peoples_word(label, source, strength)

    sample = []
    rows = select(AuditImage.rank, AuditImage.image_id, AuditImage.strengths, AuditImage.confirmed)
    for rank, image_id, stored, confirmed, state in session.execute(
        rows.add_columns(Image.state).outerjoin(Image).where(sampled).order_by(AuditImage.rank)
    ):
        model = {key: m >= rules.HALF for key, m in thaw(stored, audit.attribute_ids).items()}
        people = model if confirmed else {} if state is ImageState.UNUSABLE else cells[image_id]
        answers = {key: Answer(label, people.get(key)) for key, label in model.items()}
        sample.append(Checked(rank, image_id, state, answers))
    return Findings(terms_of(audit), sample)


def _peoples_word(label: bool | None, source: Source | None, strength: float | None) -> bool | None:
    """An admin can see the model's guess, so a decision needs the raters' mean to agree."""
    if source is Source.ADMIN and (strength is None or (strength >= 0.5) != label):
        return None
    return label
