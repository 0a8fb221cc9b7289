"""Krippendorff's alpha for interval data: how much raters agree beyond chance."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from db.tables import Consensus


def alpha(
    raters: NDArray[np.floating], means: NDArray[np.floating], variances: NDArray[np.floating]
) -> float | None:
    """1 − variance within images / variance of all ratings. None if nothing varies.

    Each array is (N,), with an entry per image that has at least two ratings.
    """
    count = raters.sum()
    if count == 0:
        return None
    between = raters @ (means - raters @ means / count) ** 2
    overall = (between + (raters - 1) @ variances) / (count - 1)
    return float(1 - raters @ variances / count / overall) if overall > 1e-15 else None


def current_alpha(session: Session, attribute_id: int) -> float | None:
    """The agreement on one attribute, with revised ratings in place of blind ones."""
    rows = session.execute(
        select(Consensus.raters, Consensus.strength, Consensus.variance).where(
            Consensus.attribute_id == attribute_id, Consensus.raters > 1
        )
    ).all()
    return alpha(*np.array(rows, dtype=np.float64).reshape(-1, 3).T)
