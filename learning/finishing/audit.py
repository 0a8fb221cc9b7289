"""An audit: a uniform sample tells how far down its order a model's labels can be accepted.

Related: Candès, Ilyas and Zrnic, "Probably Approximately Correct Labels" (2025).

The errors among the first m images are counted as a share of all the candidates, which the whole
sample was drawn from. The bound then depends on nothing but the errors found and never falls as m
grows, so no stretch of the order that the sample happened to miss can end the search early.

Why it holds: let B errors be allowed, and k be tolerated in the sample. The cut comes just before
the sample's error k + 1. More than B lie unsampled before it only if the sample holds at most k of
the first B + k + 1 errors, and k is chosen so that this has a chance of `risk` at most.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from learning.finishing.limits import rules_out, unseen_limit

TOTAL_RISK = 0.05  # that any of a dataset's audits breaks its promise
FIRST_RISK = 0.04  # most datasets have one audit


def risk_after(audits: int) -> float:
    """The risk of the audit that follows so many: for any but the first, half of what is left."""
    return (TOTAL_RISK - FIRST_RISK) / 2.0**audits if audits else FIRST_RISK


def allowance(max_error: float, images: int) -> int:
    """εN: how many images may be wrong."""
    return math.floor(Fraction(str(max_error)) * images)  # as floats, 29% of 100 rounds down to 28


@dataclass(frozen=True)
class Terms:
    """All that is fixed before anybody rates."""

    candidates: int  # U, the unrated images that the model has labels for
    sample: int  # n of them
    allowed: int  # εN
    risk: float

    @cached_property
    def tolerated(self) -> int:
        """The most errors in the sample whose bound is allowed; -1 if even none is too many."""
        counts = range(self.sample + 1)
        return bisect_left(counts, True, key=lambda found: not self.tolerates(found)) - 1

    def tolerates(self, found: int) -> bool:
        return rules_out(self.allowed, found, self.sample, self.candidates, self.risk)

    def bound(self, found: int) -> int:
        """The most errors that are left, if the sample has `found` before the cut."""
        return unseen_limit(found, self.sample, self.candidates, self.risk)

    def cut(self, errors: NDArray[np.intp]) -> int:
        """How many of the order are accepted, given the places of the sample's errors in it."""
        if self.tolerated < 0:
            return 0
        beyond = np.sort(errors)[self.tolerated :]
        return int(beyond[0]) if len(beyond) else self.candidates


def draw(
    confidence: NDArray[np.floating], sample: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows from the most confident down, (U,), and the sample's places among them, (n,).

    Ties are broken at random. The sample is in random order, so its order gives nothing away.
    """
    shuffled = rng.permutation(len(confidence))
    order = shuffled[np.argsort(-confidence[shuffled], kind="stable")]  # NaN comes last
    return order, rng.choice(len(order), sample, replace=False).astype(np.intp)
