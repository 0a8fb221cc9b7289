"""An audit's design: its risk, its sample, and how many of the model's labels it accepts.

The unanswered (image, attribute) pairs are ordered from the surest down, and a uniform sample of
their images tells how far down to accept. An image's error lies at its surest wrong pair.
Related: Candès, Ilyas and Zrnic, "Probably Approximately Correct Labels" (2025).

The errors before place m are counted as a share of all the candidates, which the whole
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

from learning.finishing.audit_error_bound import rules_out, unseen_error_bound

TOTAL_RISK = 0.05  # that any of a dataset's audits breaks its promise
FIRST_RISK = 0.04  # most datasets have one audit


def risk_of_next_audit(audits: int) -> float:
    """The risk that the next audit may take, after so many `audits`.

    Each but the first gets half of what is left of the total.
    """
    return (TOTAL_RISK - FIRST_RISK) / 2.0**audits if audits else FIRST_RISK


def allowed_errors(max_error: float, images: int) -> int:
    """How many of a dataset's images may be wrong: εN, rounded down."""
    return math.floor(Fraction(str(max_error)) * images)  # as floats, 29% of 100 rounds down to 28


@dataclass(frozen=True)
class AuditDesign:
    """The design of an audit: all that is fixed before anybody rates."""

    candidates: int  # U, the images with an unanswered pair that the model has a label for
    sample: int  # n of them
    allowed: int  # εN
    risk: float

    @cached_property
    def tolerated(self) -> int:
        """The most errors in the sample whose bound is allowed; -1 if even none is too many."""
        counts = range(self.sample + 1)
        return bisect_left(counts, True, key=lambda found: not self.tolerates(found)) - 1

    def tolerates(self, found: int) -> bool:
        """Whether, with `found` errors in the sample, the bound is within what is allowed."""
        return rules_out(self.allowed, found, self.sample, self.candidates, self.risk)

    def bound(self, found: int) -> int:
        """The upper bound on the errors left, if the sample has `found` before the cut."""
        return unseen_error_bound(found, self.sample, self.candidates, self.risk)

    def cut(self, errors: NDArray[np.integer], end: int) -> int:
        """How many places of the order, from the surest down, are accepted.

        `errors` has a place for each wrong image of the sample: that of its surest wrong pair.
        `end` is the number of places.
        """
        if self.tolerated < 0:
            return 0
        beyond = np.sort(errors)[self.tolerated :]
        return int(beyond[0]) if len(beyond) else end
