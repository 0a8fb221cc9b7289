"""The method "dpl": dictionary pair learning, in which the smallest residual wins."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from learning.models.contract import Arrays, FitInputs, Floats, Inputs, Prediction
from learning.models.dpl import OFFSET, DictionaryPair, append_constant, fit_pair
from learning.models.targets import Targets
from learning.papers.best_class import BestClassRule
from learning.papers.points import points

SHARPNESS = 2.0  # from a logarithm of two residuals' ratio to a logit
TINY = 1e-9


@dataclass(frozen=True, eq=False)
class DplClassifier:
    """A `Classifier` that gives the labels whose dictionaries rebuild an image best.

    Each attribute has a pair for its ones, which is the paper's, and a pair for its zeros. The
    attribute whose ones rebuild an image best is its winner. Any other is given where its ones
    rebuild the image better than its zeros do.

    Attributes:
        synthesis: (A, 2, D, atoms), of each attribute's zeros and ones.
        analysis: (A, 2, atoms, D).
    """

    offset: ClassVar[float] = OFFSET

    synthesis: Floats
    analysis: Floats
    rule: BestClassRule

    @classmethod
    def fit(cls, fit_inputs: FitInputs) -> Self:
        rng, targets = np.random.default_rng(fit_inputs.seed), fit_inputs.targets
        vectors, pairs = append_constant(points(fit_inputs.rated), cls.offset), []
        for known, labels in zip(targets.known.T, targets.labels.T, strict=True):
            zeros, ones = vectors[known & ~labels], vectors[known & labels]
            pairs.append([fit_pair(zeros, ones, rng), fit_pair(ones, zeros, rng)])
            fit_inputs.progress(len(pairs), targets.known.shape[1])
        return cls(
            np.array([[pair.synthesis for pair in both] for both in pairs]),
            np.array([[pair.analysis for pair in both] for both in pairs]),
            BestClassRule.fit(targets),
        )

    def residuals(self, inputs: Inputs) -> Floats:
        """(N, A, 2): how badly each attribute's zeros, and its ones, rebuild each image."""
        vectors = append_constant(points(inputs), self.offset)
        found = np.empty((len(vectors), *self.synthesis.shape[:2]))
        for place in np.ndindex(found.shape[1:]):
            pair = DictionaryPair(self.synthesis[place], self.analysis[place])
            found[:, *place] = pair.residuals(vectors)
        return found

    def predict(self, inputs: Inputs, known: Targets | None = None) -> Prediction:
        return predict_from_residuals(self.residuals(inputs), self.rule)

    def arrays(self) -> Arrays:
        return {"synthesis": self.synthesis, "analysis": self.analysis, **self.rule.arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["synthesis"], arrays["analysis"], BestClassRule.from_arrays(arrays))


def predict_from_residuals(residuals: Floats, rule: BestClassRule) -> Prediction:
    """Predict from (N, A, 2) residuals, as `DplClassifier.residuals` gives them."""
    as_zero, as_one = np.moveaxis(np.log(residuals + TINY), 2, 0)
    margins = rule.margins(as_zero - as_one, merits=-as_one)
    return Prediction.from_probabilities(expit(SHARPNESS * margins))
