"""How many images a variance rule would dispute: `rules.needs_discussion`, for all at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotator.crowd.record.consensus import FULL, HALF, VarianceRule
from annotator.quality.strengths import CELL, blind

MAX_THRESHOLD = 0.5
STEP = 0.0025
_CAMP = FULL // 5  # from either end of the scale


@dataclass(frozen=True)
class Preview:
    """Per image with a fully rated attribute, (N,): the variance that a threshold is held to.

    Variances are in squared millionths and rounded up, so comparing them is exact.
    """

    highest: NDArray[np.int64]
    highest_in_doubt: NDArray[np.int64]  # 0 if no label is in doubt

    @property
    def images(self) -> int:
        return len(self.highest)

    def disputed(self, rule: VarianceRule) -> int:
        variances = self.highest if rule.variance_alone else self.highest_in_doubt
        return int((variances > round(rule.threshold * FULL**2)).sum())

    def share(self, rule: VarianceRule) -> float:
        return self.disputed(rule) / self.images

    def curve(self, thresholds: NDArray[np.floating], variance_alone: bool) -> pd.DataFrame:
        """The `images` disputed at each `threshold`, and their `share`."""
        images = np.array([self.disputed(VarianceRule(t, variance_alone)) for t in thresholds])
        return pd.DataFrame(
            {"threshold": thresholds, "images": images, "share": images / self.images}
        )

    def thresholds(self, at_least: float) -> NDArray[np.floating]:
        """From 0 up to where nothing is disputed any more, and to `at_least`."""
        top = min(MAX_THRESHOLD, max(at_least, self.highest.max() / FULL**2))
        return np.round(np.arange(np.ceil(top / STEP) + 1) * STEP, 4)


def preview(strengths: pd.DataFrame, raters: int) -> Preview:
    """On the blind ratings of the attributes that have `raters` of them."""
    counting = blind(strengths)
    votes = counting["millionths"]
    tallies = counting[CELL].assign(
        n=1,
        total=votes,
        squares=votes**2,
        present=votes >= HALF,
        low_camp=votes <= _CAMP,
        high_camp=votes >= FULL - _CAMP,
    )
    cells = tallies.groupby(CELL).sum()
    cells = cells[(cells["n"] >= raters) & (raters > 1)]  # one person alone is never disputed

    # Python's integers, as the products outgrow 64 bits at a few hundred raters.
    n, total, squares = (cells[name].to_numpy(object) for name in ("n", "total", "squares"))
    scatter = n * squares - total**2
    variance = (-(-scatter // (n * (n - 1)))).astype(np.int64)
    within_a_standard_error = (total - n * HALF) ** 2 * (n - 1) <= scatter
    against = np.where(total >= n * HALF, cells["n"] - cells["present"], cells["present"])
    two_camps = (cells["low_camp"] >= 2) & (cells["high_camp"] >= 2)
    in_doubt = two_camps | within_a_standard_error | (2 * against > n)

    by_image = pd.DataFrame({"any": variance, "doubt": in_doubt * variance}).groupby("image").max()
    return Preview(by_image["any"].to_numpy(np.int64), by_image["doubt"].to_numpy(np.int64))
