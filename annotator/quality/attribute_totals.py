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
_GROUP_BY = (Consensus.attribute_id, Consensus.source, Consensus.label, Consensus.raters)
_SUMS = (
    select(*_GROUP_BY, func.count(), func.sum(Consensus.strength))
    .add_columns(func.sum(Consensus.strength * Consensus.strength), func.sum(Consensus.variance))
    .where(Consensus.image_id.not_in(select(Image.id).where(Image.state == ImageState.UNUSABLE)))
    .group_by(*_GROUP_BY)
)


@dataclass
class AttributeTotals:
    """One attribute's counts of labels, and the sums that give its alpha."""

    settled: int = 0  # by people, as are the positives
    positive: int = 0
    model_labels: int = 0
    alpha_totals: Floats = field(default_factory=lambda: np.zeros(4))  # of `agreement.terms`

    @property
    def alpha(self) -> float | None:
        """Krippendorff's alpha, with revised ratings in place of blind ones."""
        return agreement.alpha(self.alpha_totals)


def load_attribute_totals(session: Session) -> defaultdict[int, AttributeTotals]:
    """Each attribute's totals over the usable images, by attribute id."""
    by_attribute: defaultdict[int, AttributeTotals] = defaultdict(AttributeTotals)
    for attribute_id, source, label, raters, images, *sums in session.execute(_SUMS):
        totals = by_attribute[attribute_id]
        if source is Source.MODEL:
            totals.model_labels += images
        elif source:
            totals.settled += images
            totals.positive += images * label
        if raters > 1:
            totals.alpha_totals += agreement.totals(raters, images, *sums)
    return by_attribute
