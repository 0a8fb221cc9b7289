"""Chooses the size of audit that leaves people the least work.

It takes the model's confidence as calibrated. The error bound does not depend on that: a model that
misjudges itself only costs more ratings than expected.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from learning.finishing.audit_design import AuditDesign, allowed_errors

MIN_SAMPLE = 200
_SLICES = 400
# A poor model gains very little from auditing nearly everything, and by then it is too late for a
# better one. So each further image of the audit has to save this much of an image.
_LEAST_GAIN = 0.02


@dataclass(frozen=True)
class ErrorProfile:
    """The candidates' expected error rates, in slices from the most confident down."""

    images: NDArray[np.float64]  # (S,), in each slice
    chances: NDArray[np.float64]  # (S,), that an image of the slice has a wrong label

    @classmethod
    def of(cls, confidence: NDArray[np.floating]) -> Self:
        """Slice the candidates by their (U,) confidence. NaN counts as no confidence."""
        chances = np.sort(1 - np.nan_to_num(confidence).clip(0, 1).astype(np.float64))
        edges = np.linspace(0, len(chances), min(_SLICES, len(chances)) + 1).round()
        images = np.diff(edges)
        return cls(images, np.add.reduceat(chances, edges[:-1].astype(np.intp)) / images)

    @property
    def candidates(self) -> int:
        return round(float(self.images.sum()))

    def expected_labelled(self, design: AuditDesign) -> float:
        """How many images the model is expected to label: those before the cut, less the sample."""
        errors = self.images * self.chances
        met = (errors.cumsum() - errors / 2) / design.candidates  # by the middle of each slice
        reached = bdtr(design.tolerated, design.sample, met.clip(0, 1))
        return float(self.images @ reached) * (1 - design.sample / design.candidates)


@dataclass(frozen=True)
class AuditPlan:
    """An audit's design, and how many images the model is expected to label after it."""

    design: AuditDesign
    labelled: float  # by the model, as expected


def plan_audit(
    doubts: ErrorProfile, images: int, max_error: float, risk: float, affordable: int | None = None
) -> AuditPlan:
    """The audit after which the model is expected to label the most, in a dataset of `images`.

    It grows beyond the least size only as far as is `affordable`.
    """
    candidates = doubts.candidates
    least = max(MIN_SAMPLE, math.ceil(3 * candidates / (max_error * images) - 1e-9))
    start = AuditDesign(candidates, min(least, candidates), allowed_errors(max_error, images), risk)
    plans = (
        AuditPlan(design, doubts.expected_labelled(design)) for design in _growing_designs(start)
    )
    best = next(plans)
    for larger in plans:
        size = larger.design.sample
        # The gain rises to one peak and falls, but for the steps of whole errors.
        if size > 3 * best.design.sample or (affordable is not None and size > affordable):
            break
        best = max(best, larger, key=lambda each: each.labelled - _LEAST_GAIN * each.design.sample)
    return best


def _growing_designs(design: AuditDesign) -> Iterator[AuditDesign]:
    """Yield ever larger audits. Each is the smallest to tolerate its errors, and wastes no risk."""
    design = _grown_to_tolerate(design, 0)
    yield design
    while design.sample < design.candidates:
        design = _grown_to_tolerate(design, design.tolerated + 1 + design.tolerated // 10)
        yield design


@lru_cache(maxsize=1024)  # a page or a benchmark plans for the same candidates again and again
def _grown_to_tolerate(design: AuditDesign, found: int) -> AuditDesign:
    sizes = range(min(max(design.sample, found), design.candidates), design.candidates + 1)
    enough = bisect_left(sizes, True, key=lambda n: replace(design, sample=n).tolerates(found))
    return replace(design, sample=sizes[enough])
