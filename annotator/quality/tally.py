"""Each attribute's labels and agreement, summed by the database from the stored consensus."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.quality import agreement
from annotator.quality.agreement import Floats
from db.tables import Consensus, Image
from db.vocabulary import ImageState, Source

# In the order of an index, so that nothing is sorted.
_ALIKE = (Consensus.attribute_id, Consensus.source, Consensus.label, Consensus.raters)
_SUMS = (
    select(*_ALIKE, func.count(), func.sum(Consensus.strength))
    .add_columns(func.sum(Consensus.strength * Consensus.strength), func.sum(Consensus.variance))
    .where(Consensus.image_id.not_in(select(Image.id).where(Image.state == ImageState.UNUSABLE)))
    .group_by(*_ALIKE)
)


@dataclass
class Tally:
    settled: int = 0  # by people, as are the positives
    positive: int = 0
    model_labels: int = 0
    totals: Floats = field(default_factory=lambda: np.zeros(4))  # of `agreement.terms`

    @property
    def alpha(self) -> float | None:
        """With revised ratings in place of blind ones."""
        return agreement.alpha(self.totals)


def load_tallies(session: Session) -> defaultdict[int, Tally]:
    """By attribute id, over the usable images."""
    tallies: defaultdict[int, Tally] = defaultdict(Tally)
    for attribute_id, source, label, raters, images, *sums in session.execute(_SUMS):
        tally = tallies[attribute_id]
        if source is Source.MODEL:
            tally.model_labels += images
        elif source:
            tally.settled += images
            tally.positive += images * label
        if raters > 1:
            tally.totals = tally.totals + agreement.totals(raters, images, *sums)
    return tallies
