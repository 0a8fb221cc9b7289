"""The arithmetic of consensus. Strengths are integer millionths, so every rule is exact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annotator.base.errors import FivefoldError

FULL = 1_000_000
HALF = FULL // 2
_CLEARLY_ABSENT = FULL // 5
_CLEARLY_PRESENT = FULL - _CLEARLY_ABSENT


@dataclass(frozen=True)
class VarianceRule:
    threshold: float = 0.0625
    variance_alone: bool = False


def to_millionths(strength: float) -> int:
    return round(strength * FULL)


def checked_millionths(strengths: Mapping[int, float]) -> dict[int, int]:
    for strength in strengths.values():
        if not 0 <= strength <= 1:
            raise FivefoldError(f"Strengths run from 0 to 1, so {strength} is not one.")
    return {key: to_millionths(strength) for key, strength in strengths.items()}


def mean(votes: Sequence[int]) -> float | None:
    """From 0 to 1; None without votes."""
    return sum(votes) / (len(votes) * FULL) if votes else None


def variance(votes: Sequence[int]) -> float | None:
    """The sample variance, on the scale of 0 to 1; None with fewer than two votes."""
    n = len(votes)
    return _scatter(votes) / (n * (n - 1) * FULL**2) if n > 1 else None


def is_label(votes: Sequence[int]) -> bool:
    """Whether the mean is 0.5 or more."""
    return sum(votes) >= len(votes) * HALF


def needs_discussion(votes: Sequence[int], rule: VarianceRule) -> bool:
    """Whether raters disagree enough that the label could go either way."""
    n = len(votes)
    scattered = _scatter(votes) > round(rule.threshold * FULL**2) * n * (n - 1)
    return scattered and (rule.variance_alone or _in_doubt(votes))


def _in_doubt(votes: Sequence[int]) -> bool:
    n, label = len(votes), is_label(votes)
    # (mean - ½)² ≤ variance / n, with both sides multiplied by n²(n - 1).
    within_a_standard_error = (sum(votes) - n * HALF) ** 2 * (n - 1) <= _scatter(votes)
    outvoted = 2 * sum((vote >= HALF) != label for vote in votes) > n
    two_camps = (
        sum(vote <= _CLEARLY_ABSENT for vote in votes) >= 2
        and sum(vote >= _CLEARLY_PRESENT for vote in votes) >= 2
    )
    return within_a_standard_error or outvoted or two_camps


def _scatter(votes: Sequence[int]) -> int:
    """The sample variance times n(n - 1), which is an integer."""
    return len(votes) * sum(vote * vote for vote in votes) - sum(votes) ** 2
