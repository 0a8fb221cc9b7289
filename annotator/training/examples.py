"""The crowd's consensus as arrays to train on and to score against, without a model's labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd.queue.groups import Group, load_groups
from annotator.project.settings import load_settings
from db.tables import Consensus, Image
from db.vocabulary import ImageState, Source, Split, Standing
from learning.models.targets import Targets


@dataclass(frozen=True)
class Examples:
    image_ids: list[int]
    attribute_ids: list[int]
    targets: Targets
    groups: NDArray[np.intp]  # (N,), equal for images of one group

    def among(self, image_ids: Collection[int]) -> "Examples":
        rows = [row for row, image_id in enumerate(self.image_ids) if image_id in image_ids]
        kept = [self.image_ids[row] for row in rows]
        return Examples(kept, self.attribute_ids, self.targets.take(rows), self.groups[rows])

    def of(self, attribute_ids: list[int]) -> "Examples":
        columns = [self.attribute_ids.index(key) for key in attribute_ids]
        targets = Targets(self.targets.strengths[:, columns], self.targets.weights[:, columns])
        return Examples(self.image_ids, attribute_ids, targets, self.groups)

    def taught(self) -> "Examples":
        """Without the attributes that nobody has rated, of which no model can say anything."""
        columns = np.flatnonzero(self.targets.known.any(axis=0))
        return self.of([self.attribute_ids[column] for column in columns])


def for_training(session: Session, attribute_ids: Sequence[int]) -> Examples:
    """Every rated attribute outside the hold-out that is not in dispute."""
    return _examples(session, attribute_ids, Split.TRAIN, (Standing.SETTLED, Standing.RATING))


def for_scoring(session: Session, attribute_ids: Sequence[int]) -> Examples:
    """The settled attributes of the test sample."""
    return _examples(session, attribute_ids, Split.TEST, (Standing.SETTLED,))


def _examples(
    session: Session, attribute_ids: Sequence[int], split: Split, standings: Sequence[Standing]
) -> Examples:
    needed = load_settings(session).raters
    cells = session.execute(
        select(Consensus.__table__)
        .join(Image)
        .where(Image.split == split, Image.drawn, Image.state != ImageState.UNUSABLE)
        .where(Consensus.standing.in_(standings), Consensus.attribute_id.in_(attribute_ids))
        .where((Consensus.raters > 0) | (Consensus.standing == Standing.SETTLED))
        .where(Consensus.source.is_distinct_from(Source.MODEL))
    ).all()
    image_ids = sorted({cell.image_id for cell in cells})
    row_of = {image_id: row for row, image_id in enumerate(image_ids)}
    column_of = {attribute_id: column for column, attribute_id in enumerate(attribute_ids)}
    strengths, weights = np.zeros((2, len(image_ids), len(attribute_ids)), dtype=np.float32)
    for cell in cells:
        at = row_of[cell.image_id], column_of[cell.attribute_id]
        strengths[at] = _target(cell.strength, cell.label)
        weights[at] = 1 if cell.standing is Standing.SETTLED else cell.raters / needed
    group_of, numbers = load_groups(session), dict[Group, int]()
    groups = np.array(
        [numbers.setdefault(group_of[key], len(numbers)) for key in image_ids], np.intp
    )
    return Examples(image_ids, list(attribute_ids), Targets(strengths, weights), groups)


def _target(strength: float | None, label: bool | None) -> float:
    """The strength, unless it is unknown or an admin has decided against it."""
    if strength is None or (label is not None and label != (np.float32(strength) >= 0.5)):
        return float(bool(label))
    return strength
