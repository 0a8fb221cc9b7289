"""Carries "the best class wins", the rule of the single-label papers, over to sets of labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from learning.models.contract import Arrays, Floats
from learning.models.targets import Targets

NEARLY_ALL = 0.9


@dataclass(frozen=True)
class BestClassRule:
    """Decides how attributes compete. With one label to an image, it is the papers' own rule.

    Attributes:
        at_least_one: Nearly all rated images have a label, so the best attribute is always given.
        at_most_one: None of them has several, so no other attribute is.
    """

    at_least_one: bool
    at_most_one: bool

    @classmethod
    def fit(cls, targets: Targets) -> Self:
        counts, complete = targets.positives.sum(axis=1), targets.known.all(axis=1)
        if not complete.any():
            return cls(at_least_one=False, at_most_one=False)
        return cls(bool(np.mean(counts[complete] > 0) >= NEARLY_ALL), bool(counts.max() == 1))

    def margins(self, scores: Floats, merits: Floats | None = None) -> Floats:
        """Apply the rule to (N, A) scores. A label is given where the result is 0 or more.

        `scores` are such margins for each attribute on its own. `merits` decide which attribute is
        the best, and are the scores unless given.
        """
        if scores.shape[1] == 1:
            return scores
        merits = scores if merits is None else merits
        second, best = np.split(np.sort(merits, axis=1)[:, -2:], 2, axis=1)
        leads = merits - np.where(merits == best, second, best)
        margins = np.maximum(scores, leads) if self.at_least_one else scores
        return np.minimum(margins, leads) if self.at_most_one else margins

    def arrays(self) -> Arrays:
        return {"contest": np.array([self.at_least_one, self.at_most_one])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*arrays["contest"].tolist())
