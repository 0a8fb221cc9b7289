"""Each rater's blind strengths against the others', and who is worth a second look."""

from enum import StrEnum

import numpy as np
import pandas as pd

from annotator.crowd.rules import FULL
from annotator.quality.strengths import CELL

MIN_IMAGES = 20
MIN_CORRELATION = 0.2
MIN_DEVIATION = 0.02
CLOSE = 0.05  # half a step of the desk's keys
_ROUNDING = 1e-9


class Flag(StrEnum):
    CONSTANT = "Strengths hardly vary"
    UNRELATED = "Does not follow the others"


def beside_the_others(strengths: pd.DataFrame) -> pd.DataFrame:
    """The blind rows of everyone, with `others`: the mean of the other raters who count, or NaN."""
    rows = strengths[~strengths["revised"]]
    own = rows[CELL].assign(n=~rows["excluded"], total=rows["millionths"] * ~rows["excluded"])
    others = own.groupby(CELL).transform("sum") - own[["n", "total"]]
    return rows.assign(others=others["total"] / others["n"] / FULL)


def screen(compared: pd.DataFrame) -> pd.DataFrame:
    """A row per rater of `beside_the_others`, indexed by id. Unknown figures are NaN.

    Columns: `images`; `shared`, those that others rated too; the `correlation` with the others'
    mean and the root mean square `distance` from it; the standard `deviation`; and the `flag`.

    Strengths are centred within each attribute and then pooled. Without centring, a rater who
    always gives sunny 0.7 and snowy 0 would seem to vary and to agree. Without pooling, the noise
    in an attribute that is nearly always 0 would weigh as much as an attribute that varies.
    """
    shared = compared[compared["others"].notna()]
    own, theirs = _centred(shared, "strength"), _centred(shared, "others")
    products = pd.DataFrame(
        {
            "own": own**2,
            "theirs": theirs**2,
            "both": own * theirs,
            "gap": (shared["strength"] - shared["others"]) ** 2,
        }
    )
    means = products.groupby(shared["rater"]).mean()
    scale = (means["own"] * means["theirs"]) ** 0.5
    variance = (_centred(compared, "strength") ** 2).groupby(compared["rater"]).mean()
    table = pd.DataFrame(
        {
            "images": compared.groupby("rater")["image"].nunique(),
            "shared": shared.groupby("rater")["image"].nunique(),
            "correlation": (means["both"] / scale).where(scale > _ROUNDING),
            "distance": means["gap"] ** 0.5,
            "deviation": variance**0.5,
        }
    )
    return table.assign(flag=_flags(table))


def biases(compared: pd.DataFrame) -> pd.DataFrame:
    """Per `rater` and `attribute`: the mean `bias` above the others, over so many `images`."""
    shared = compared[compared["others"].notna()]
    gaps = (shared["strength"] - shared["others"]).groupby([shared["rater"], shared["attribute"]])
    return gaps.agg(bias="mean", images="count").reset_index()


def _centred(rows: pd.DataFrame, column: str) -> "pd.Series[float]":
    return rows[column] - rows.groupby(["rater", "attribute"])[column].transform("mean")


def _flags(table: pd.DataFrame) -> list[str]:
    """The reason for each rater, or an empty string."""
    comparable = table["shared"] >= MIN_IMAGES
    # On a run of images that show nothing, an honest rater neither varies nor correlates.
    vouched_for = comparable & (table["distance"] < CLOSE)
    constant = (table["images"] >= MIN_IMAGES) & (table["deviation"] < MIN_DEVIATION)
    unrelated = comparable & (table["correlation"] < MIN_CORRELATION)
    reasons = np.select([vouched_for, constant, unrelated], ["", Flag.CONSTANT, Flag.UNRELATED], "")
    return [str(reason) for reason in reasons]
