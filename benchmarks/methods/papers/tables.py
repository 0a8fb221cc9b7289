"""The points of `Experiment` as Markdown tables."""

import pandas as pd

from benchmarks.methods.protocol import mean_and_spread

NOISE = 0.005


def with_leads(points: pd.DataFrame, over: str, of: str = "macro_f1") -> str:
    """Each method's mean ± standard deviation over the seeds, and its lead over the method `over`.

    The lead is paired by seed, and averaged over the sets. It is a tie unless it is more than
    0.005 and two standard errors.
    """
    cells = points.groupby(["method", "set"], sort=False)[of].agg(mean_and_spread)
    table = cells.unstack(sort=False)
    means = points.pivot_table(of, "seed", "method")
    for method, leads in means.drop(columns=over).sub(means[over], axis=0).items():
        tie = "" if abs(leads.mean()) > max(2 * leads.sem(), NOISE) else ", a tie"
        table.loc[method, "Lead"] = f"{leads.mean():+.3f} ± {leads.sem():.3f}{tie}"
    return markdown(table.fillna(""))


def averages(points: pd.DataFrame, columns: dict[str, str]) -> str:
    """Each method's means over the sets and the seeds, under the headings that `columns` gives."""
    means = points.groupby("method", sort=False)[list(columns)].mean()
    return markdown(means.rename(columns=columns).map("{:.3f}".format))


def per_attribute(points: pd.DataFrame) -> str:
    """Precision / recall, over the seeds in which the attribute was predicted / was there."""
    cells = points.explode(["attributes", "precision", "recall"])
    cells = cells.astype({"precision": float, "recall": float})
    means = cells.groupby(["method", "attributes"], sort=False)[["precision", "recall"]].mean()
    text = means.map("{:.2f}".format).replace("nan", "–")
    return markdown((text.precision + " / " + text.recall).unstack(sort=False))


def markdown(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows) + "\n"
