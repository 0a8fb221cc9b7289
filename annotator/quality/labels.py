"""How often each label that people have settled is 1, alone and together with another."""

from collections.abc import Mapping

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.quality.strengths import load_integers
from db.tables import Consensus, Image
from db.vocabulary import ImageState, Source


def load_labels(session: Session, names: Mapping[int, str]) -> pd.DataFrame:
    """A row per usable image with a settled label, and a column per name: 1, 0 or NaN."""
    settled = (
        select(Consensus.image_id, Consensus.attribute_id, Consensus.label)
        .join(Image)
        .where(Consensus.source != Source.MODEL, Image.state != ImageState.UNUSABLE)
    )
    cells = load_integers(session, settled)
    wide = cells.pivot(index="image_id", columns="attribute_id", values="label")
    return wide.reindex(columns=list(names)).set_axis(list(names.values()), axis="columns")


def counts(labels: pd.DataFrame) -> pd.DataFrame:
    """Per `attribute`: on how many images it is `settled`, and on how many `positive`."""
    table = pd.DataFrame({"settled": labels.count(), "positive": labels.eq(1).sum()})
    return table.rename_axis("attribute").reset_index()


def co_occurrence(labels: pd.DataFrame) -> pd.DataFrame:
    """Per ordered pair: how many `images` with the label `given` have the label `also`.

    `share` is out of those on which `also` is settled, and NaN if there are none.
    """
    positive, settled = labels.eq(1).to_numpy(float), labels.notna().to_numpy(float)
    pairs = pd.MultiIndex.from_product([labels.columns] * 2, names=["given", "also"])
    both = pd.Series((positive.T @ positive).ravel(), pairs)
    share = both / (positive.T @ settled).ravel()
    return pd.DataFrame({"images": both.astype(int), "share": share}).reset_index()
