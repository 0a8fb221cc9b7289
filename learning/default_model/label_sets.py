"""A distribution over an image's whole set of labels.

    P(y) ∝ exp(Σₐ yₐ·logitₐ + bonus[number of labels in y]),

with one bonus each for no label, one label, and several. With equal bonuses the attributes are
independent. With a large bonus for one label they compete, as the classes of a softmax do. Which
of these a dataset is like is learned, and every sum over the 2ᴬ sets has a closed form.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from learning.models.contract import Floats

COUNTS = 3  # none, one, several
# Beyond these, rounding in "several = all − none − one" would outweigh the chances themselves.
LOGIT_LIMIT = 25.0
BONUS_LIMIT = 12.0


class Posterior(NamedTuple):
    """A summary of the distribution over each image's label sets.

    Attributes:
        marginals: (N, A), the chance of each label.
        counts: (N, 3), the chance of no label, one, and several.
        log_total: (N,), the logarithm of the normalising sum.
    """

    marginals: Floats
    counts: Floats
    log_total: Floats


class Loss(NamedTuple):
    value: float
    by_logits: Floats  # (N, A), the gradient
    by_bonuses: Floats  # (3,)


def posterior(logits: NDArray[np.floating], bonuses: NDArray[np.floating]) -> Posterior:
    """The distribution over label sets that (N, A) logits and (3,) bonuses give."""
    bounded = np.clip(logits, -LOGIT_LIMIT, LOGIT_LIMIT, dtype=np.float64)
    chances, log_none = expit(bounded), log_expit(-bounded).sum(axis=1)
    alone = np.exp(log_none[:, None] + bounded)
    in_company = np.maximum(chances - alone, 0)
    one = alone.sum(axis=1)
    factors = np.exp(np.clip(bonuses, -BONUS_LIMIT, BONUS_LIMIT))
    masses = factors * np.column_stack(
        [np.exp(log_none), one, np.maximum(-np.expm1(log_none) - one, 0)]
    )
    total = masses.sum(axis=1, keepdims=True)
    marginals = np.minimum((factors[1] * alone + factors[2] * in_company) / total, 1)
    return Posterior(marginals, masses / total, np.log(total[:, 0]))


def set_probability(
    labels: NDArray[np.bool_], logits: NDArray[np.floating], bonuses: NDArray[np.floating]
) -> Floats:
    """The (N,) probability that each row of `labels` is right as a whole."""
    bounded = np.clip(logits, -LOGIT_LIMIT, LOGIT_LIMIT, dtype=np.float64)
    independent = log_expit(np.where(labels, bounded, -bounded)).sum(axis=1)
    bonus = np.clip(bonuses, -BONUS_LIMIT, BONUS_LIMIT)[np.minimum(labels.sum(axis=1), COUNTS - 1)]
    return np.asarray(
        np.minimum(np.exp(independent + bonus - posterior(logits, bonuses).log_total), 1)
    )


class Likelihood:
    """The weighted cross-entropy of soft labels, with the unknown ones summed out."""

    def __init__(
        self, chances: NDArray[np.floating], known: NDArray[np.bool_], weights: NDArray[np.floating]
    ) -> None:
        """`chances` and `known` are (N, A), and `weights` is (N,)."""
        self._chances, self._known, self._weights = np.where(known, chances, 0), known, weights
        with np.errstate(divide="ignore"):
            sure = np.log(self._chances) - np.log1p(-self._chances)
        self._known_counts = posterior(sure, np.zeros(COUNTS)).counts
        self._partial = ~known.all(axis=1)

    def loss(self, logits: Floats, bonuses: Floats) -> Loss:
        free = posterior(logits, bonuses)
        cells = self._known * (np.logaddexp(0, logits) - self._chances * logits)
        earned, labels, counts = self._observed(logits, bonuses)
        return Loss(
            float(self._weights @ (cells.sum(axis=1) + free.log_total - earned)),
            self._weights[:, None] * (free.marginals - labels),
            self._weights @ (free.counts - counts),
        )

    def _observed(self, logits: Floats, bonuses: Floats) -> tuple[Floats, Floats, Floats]:
        """The bonus, labels and counts to expect, given what is known of each image."""
        earned, labels = self._known_counts @ bonuses, self._chances.astype(np.float64)
        counts, rows = self._known_counts.copy(), self._partial
        if rows.any():
            unknown = np.where(self._known[rows], -np.inf, logits[rows])
            earned[rows], counts[rows] = 0, 0
            for already, share in enumerate(self._known_counts[rows].T):
                in_all = np.minimum(already + np.arange(COUNTS), COUNTS - 1)
                rest = posterior(unknown, bonuses[in_all])
                earned[rows] += share * rest.log_total
                labels[rows] += share[:, None] * rest.marginals
                counts[rows] += share[:, None] * rest.counts @ np.eye(COUNTS)[in_all]
        return earned, labels, counts
