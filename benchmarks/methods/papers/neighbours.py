"""The comparisons that keep their rated images, and look them up for each new one."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import Lasso

from learning.models.contract import Arrays, FitInputs, Inputs, Prediction
from learning.models.dpl import append_constant
from learning.models.targets import THRESHOLD, Targets
from learning.papers.addl.dpl_classifier import predict_from_residuals
from learning.papers.best_class import BestClassRule
from learning.papers.points import points


@dataclass(frozen=True, eq=False)
class Lookup:
    """A `Classifier` that stores its (N, D) `rated` points, with a row of `targets` for each."""

    rated: np.ndarray
    targets: Targets

    @classmethod
    def points_of(cls, inputs: Inputs) -> np.ndarray:
        return points(inputs)

    @classmethod
    def fit(cls, fit_inputs: FitInputs) -> Self:
        labels = fit_inputs.targets.positives.astype(np.float32)
        return cls(cls.points_of(fit_inputs.rated), Targets(labels, fit_inputs.targets.weights))

    def by_attribute(self):
        """The points on which each attribute is known, with their labels."""
        for known, labels in zip(self.targets.known.T, self.targets.labels.T, strict=True):
            yield self.rated[known], labels[known]

    def arrays(self) -> Arrays:
        return {"rated": self.rated, **vars(self.targets)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["rated"], Targets(arrays["strengths"], arrays["weights"]))


class NearestNeighbours(Lookup):
    """A vote of the k nearest. The ADDL paper has k = 30."""

    k: ClassVar[int] = 30

    def predict(self, inputs: Inputs, known: Targets | None = None) -> Prediction:
        images, shares = self.points_of(inputs), []
        for rated, labels in self.by_attribute():
            nearest = cdist(images, rated).argsort(axis=1, kind="stable")[:, : self.k]
            says = 1 + 1e-6 * 0.9 ** np.arange(nearest.shape[1])  # the nearer ones break a tie
            shares.append(labels[nearest] @ says / says.sum())
        margins = BestClassRule.fit(self.targets).margins(np.column_stack(shares) - THRESHOLD)
        chances = np.clip(THRESHOLD + margins, 0, 1)
        # float32 would round a lost tie up to one half.
        return Prediction.from_probabilities(np.where(margins < 0, chances.clip(0, 0.499), chances))


class MlKnn(Lookup):
    """Zhang and Zhou's ML-KNN: Bayes' rule on how many of the k nearest have the label."""

    k: ClassVar[int] = 5

    def predict(self, inputs: Inputs, known: Targets | None = None) -> Prediction:
        images, chances = self.points_of(inputs), []
        for rated, labels in self.by_attribute():
            k, among_rated = min(self.k, len(rated) - 1), cdist(rated, rated)
            np.fill_diagonal(among_rated, np.inf)
            seen, counts = (
                labels[distances.argsort(axis=1, kind="stable")[:, :k]].sum(axis=1)
                for distances in (among_rated, cdist(images, rated))
            )
            joint = []
            for side in (~labels, labels):  # with Laplace's smoothing throughout
                tally = np.bincount(seen[side], minlength=k + 1) + 1
                joint.append((side.sum() + 1) * tally[counts] / tally.sum())
            chances.append(joint[1] / sum(joint))
        return Prediction.from_probabilities(np.column_stack(chances))


class Src(Lookup):
    """Sparse representation: a lasso over all rated images, and each side's residual."""

    sparsity: ClassVar[float] = 0.01

    @classmethod
    def points_of(cls, inputs: Inputs) -> np.ndarray:
        return append_constant(points(inputs))

    def predict(self, inputs: Inputs, known: Targets | None = None) -> Prediction:
        images = self.points_of(inputs)
        codes = np.zeros((0, len(self.rated)))
        if len(images):
            penalty = self.sparsity / images.shape[1]  # Lasso takes the mean of the squared errors
            lasso = Lasso(penalty, fit_intercept=False, precompute=True, tol=1e-3, max_iter=10_000)
            codes = lasso.fit(self.rated.T, images.T).coef_.reshape(len(images), -1)
        sides = np.stack([self.targets.known & ~self.targets.labels, self.targets.positives], 2)
        residuals = np.empty((len(images), *sides.shape[1:]))
        for attribute, side in np.ndindex(sides.shape[1:]):
            rows = sides[:, attribute, side]
            rebuilt = codes[:, rows] @ self.rated[rows]
            residuals[:, attribute, side] = np.square(images - rebuilt).sum(axis=1)
        return predict_from_residuals(residuals, BestClassRule.fit(self.targets))
