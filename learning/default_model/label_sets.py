"""A distribution over an image's whole set of labels.

    P(y) ∝ exp(Σₐ yₐ·logitₐ + bonus(y))

There is one bonus each for no label, one label, and several. In a set of several, each label adds
a bonus of its own too, as some attributes come in company and others only alone. With no bonuses
the attributes are independent. With a large bonus for one label they compete, as the classes of a
softmax do. Which of these a dataset is like is learned, and every sum over the 2ᴬ sets has a closed
form.

`bonuses` is (3 + A,) throughout: those for the number of labels, and then the attributes' own.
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
        earned: (N, 3 + A), the chance that each bonus is earned.
        log_total: (N,), the logarithm of the normalising sum.
    """

    marginals: Floats
    earned: Floats
    log_total: Floats


class Loss(NamedTuple):
    value: float
    by_logits: Floats  # (N, A), the gradient
    by_bonuses: Floats  # (3 + A,)


def posterior(logits: NDArray[np.floating], bonuses: NDArray[np.floating]) -> Posterior:
    """The distribution over label sets that (N, A) logits and the bonuses give."""
    logits, (none, one, several), own = _bounded(logits, bonuses)
    together = logits + own
    # Every mass is divided by the sum over all sets of their weights in company, to keep it small.
    log_none = log_expit(-together).sum(axis=1, keepdims=True)
    alone = np.exp(log_none + logits)
    lone = alone * np.exp(own)
    in_company = np.exp(several) * np.maximum(expit(together) - lone, 0)
    alone *= np.exp(one)
    masses = np.hstack(
        [
            np.exp(none + log_none),
            alone.sum(axis=1, keepdims=True),
            np.exp(several) * np.maximum(-np.expm1(log_none) - lone.sum(axis=1, keepdims=True), 0),
        ]
    )
    total = masses.sum(axis=1, keepdims=True)
    return Posterior(
        np.minimum((alone + in_company) / total, 1),
        np.hstack([masses, in_company]) / total,
        (np.log(total) - log_none)[:, 0],
    )


def set_probability(
    labels: NDArray[np.bool_], logits: NDArray[np.floating], bonuses: NDArray[np.floating]
) -> Floats:
    """The (N,) probability that each row of `labels` is right as a whole."""
    bounded, by_count, own = _bounded(logits, bonuses)
    count = np.minimum(labels.sum(axis=1), COUNTS - 1)
    weight = (labels * bounded).sum(axis=1) + by_count[count] + (count > 1) * (labels @ own)
    return np.asarray(np.minimum(np.exp(weight - posterior(logits, bonuses).log_total), 1))


class Evidence:
    """What is known of each image's labels."""

    def __init__(self, chances: NDArray[np.floating], known: NDArray[np.bool_]) -> None:
        """Both are (N, A). `chances` are the soft labels, and count only where `known`."""
        self._chances, self._known = np.where(known, chances, 0).astype(np.float64), known
        with np.errstate(divide="ignore"):
            sure = np.log(self._chances) - np.log1p(-self._chances)
        # As a distribution over the sets of known labels.
        self._earned = posterior(sure, np.zeros(COUNTS + known.shape[1])).earned
        self._partial = np.flatnonzero(~known.all(axis=1))

    def posterior(self, logits: Floats, bonuses: Floats) -> Posterior:
        """The distribution over the label sets that agree with what is known."""
        marginals, earned, rows = self._chances.copy(), self._earned.copy(), self._partial
        log_total = earned @ bonuses
        if len(rows):
            marginals[rows], earned[rows], log_total[rows] = self._with_unknown(logits, bonuses)
        return Posterior(marginals, earned, log_total + (self._chances * logits).sum(axis=1))

    def _with_unknown(self, logits: Floats, bonuses: Floats) -> Posterior:
        """Sum out the unknown labels, for each case of none, one and several known ones."""
        rows = self._partial
        unknown, (_, one, several), own = _bounded(
            np.where(self._known[rows], -np.inf, logits[rows]), bonuses
        )
        has_none, _, has_several = self._earned[rows, :COUNTS].T
        in_company = self._earned[rows, COUNTS:]
        is_only = np.maximum(self._chances[rows] - in_company, 0)

        rest = posterior(unknown, bonuses)
        # Beside a known label, the others are independent, but for the case that none is there.
        beside, log_all = expit(unknown + own), -log_expit(-unknown - own).sum(axis=1)
        any_beside = -np.expm1(-log_all)
        log_odds = several - one + own + (log_all + np.log(any_beside))[:, None]
        joined = is_only * expit(log_odds)

        with_one, gets_company = is_only.sum(axis=1), joined.sum(axis=1)
        added = beside * (gets_company / any_beside + has_several)[:, None]
        earned = has_none[:, None] * rest.earned
        earned[:, 1] += with_one - gets_company
        earned[:, 2] += has_several + gets_company
        earned[:, COUNTS:] += in_company + joined + added
        log_total = (
            has_none * rest.log_total
            + (is_only * (one - log_expit(-log_odds))).sum(axis=1)
            + has_several * (several + log_all)
            + in_company @ own
        )
        marginals = self._chances[rows] + has_none[:, None] * rest.marginals + added
        return Posterior(np.minimum(marginals, 1), earned, log_total)


class Likelihood:
    """The weighted cross-entropy of soft labels, with the unknown ones summed out."""

    def __init__(
        self, chances: NDArray[np.floating], known: NDArray[np.bool_], weights: NDArray[np.floating]
    ) -> None:
        """`chances` and `known` are (N, A), and `weights` is (N,)."""
        self._evidence, self._weights = Evidence(chances, known), weights

    def loss(self, logits: Floats, bonuses: Floats) -> Loss:
        bounded = np.clip(logits, -LOGIT_LIMIT, LOGIT_LIMIT)
        free, given = posterior(bounded, bonuses), self._evidence.posterior(bounded, bonuses)
        by_logits = self._weights[:, None] * (free.marginals - given.marginals)
        beyond_limit = (by_logits * (logits - bounded)).sum()  # there it goes on in a straight line
        return Loss(
            float(self._weights @ (free.log_total - given.log_total) + beyond_limit),
            by_logits,
            self._weights @ (free.earned - given.earned),
        )


def _bounded(
    logits: NDArray[np.floating], bonuses: NDArray[np.floating]
) -> tuple[Floats, Floats, Floats]:
    """The logits, the bonuses for the number of labels, and the attributes' own, within limits."""
    by_count, own = np.split(
        np.clip(bonuses, -BONUS_LIMIT, BONUS_LIMIT, dtype=np.float64), [COUNTS]
    )
    return np.clip(logits, -LOGIT_LIMIT, LOGIT_LIMIT, dtype=np.float64), by_count, own
