"""Krippendorff's alpha for interval data: how much raters agree beyond chance."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from db.tables import Consensus, Image
from db.vocabulary import ImageState

Floats = NDArray[np.floating]


def alpha(raters: Floats, means: Floats, variances: Floats) -> float | None:
    """1 − variance within images / variance of all ratings. None if nothing varies.

    Each array is (N,), with an entry per image that has at least two ratings.
    """
    value = alpha_of_totals(terms(raters, means, variances).sum(axis=0))
    return None if np.isnan(value) else float(value)


def terms(raters: Floats, means: Floats, variances: Floats) -> Floats:
    """(N, 4): what each image adds to the totals. A bootstrap only has to weigh these rows."""
    offsets = means - means[:1]  # any origin will do, and a near one keeps rounding small
    squares = raters * offsets**2 + (raters - 1) * variances
    return np.column_stack([raters, raters * offsets, squares, raters * variances])


def alpha_of_totals(totals: Floats) -> Floats:
    """(...,) from sums of `terms`, (..., 4). NaN where nothing varies."""
    count, total, squares, within = np.moveaxis(totals, -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = (squares - total**2 / count) / (count - 1)
        return np.where(overall > 1e-14, 1 - within / count / overall, np.nan)


def current_alpha(session: Session, attribute_id: int) -> float | None:
    """The agreement on one attribute, with revised ratings in place of blind ones."""
    rows = session.execute(
        select(Consensus.raters, Consensus.strength, Consensus.variance)
        .join(Image)
        .where(Image.state != ImageState.UNUSABLE)
        .where(Consensus.attribute_id == attribute_id, Consensus.raters > 1)
    ).all()
    return alpha(*np.array(rows, dtype=np.float64).reshape(-1, 3).T)
