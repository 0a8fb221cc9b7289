"""A logistic regression per attribute, which carries the model while labels are few."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from learning.models.soft_labels import SoftLabels

INVERSE_PENALTY = 10.0


@dataclass(frozen=True, eq=False)
class LinearPath:
    """Logits as an affine function of the embedding.

    Attributes:
        coefficients: (D, A).
        intercepts: (A,).
    """

    coefficients: NDArray[np.float32]
    intercepts: NDArray[np.float32]

    @classmethod
    def fit(cls, vectors: NDArray[np.float32], labels: SoftLabels) -> "LinearPath":
        """Fit on (N, D) vectors. An attribute with nothing known gets a logit of 0."""
        count, attributes = labels.chances.shape
        coefficients = np.zeros((vectors.shape[1], attributes), dtype=np.float32)
        intercepts = np.zeros(attributes, dtype=np.float32)
        # scikit-learn takes hard labels only, so each image comes twice: as a 1 and as a 0.
        twice = np.concatenate([vectors, vectors], dtype=np.float64)
        sides = np.repeat([1, 0], count)
        for attribute in np.flatnonzero(labels.weights.any(axis=0)):
            chances, weights = labels.chances[:, attribute], labels.weights[:, attribute]
            regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000).fit(
                twice, sides, np.concatenate([weights * chances, weights * (1 - chances)])
            )
            coefficients[:, attribute] = regression.coef_[0]
            intercepts[attribute] = regression.intercept_[0]
        return cls(coefficients, intercepts)

    def logits(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """(N, D) vectors to (N, A) logits."""
        return vectors @ self.coefficients + self.intercepts
