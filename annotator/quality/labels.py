"""How often each label that people have settled is 1, alone and together with another."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from db.arrays import load_ids
from db.tables import Consensus, Image
from db.vocabulary import ImageState, Source

_PEOPLES = Consensus.source.in_([source for source in Source if source is not Source.MODEL])


def labelled_ids(session: Session, attribute_id: int, label: bool) -> NDArray[np.int64]:
    """The usable images on which people have settled the attribute, with this label."""
    unusable = select(Image.id).where(Image.state == ImageState.UNUSABLE)
    cells = select(Consensus.image_id).filter_by(attribute_id=attribute_id, label=label)
    return load_ids(session, cells.where(_PEOPLES, Consensus.image_id.not_in(unusable)))


def load_labels(session: Session, names: Mapping[int, str]) -> pd.DataFrame:
    """A row per usable image with a settled label, and a column per name: 1, 0 or NaN."""
    found = {
        (column, label): labelled_ids(session, key, label)
        for column, key in enumerate(names)
        for label in (False, True)
    }
    last_id = max(ids.max(initial=0) for ids in found.values())
    labels = np.full((last_id + 1, len(names)), np.nan, np.float32)
    for (column, label), ids in found.items():
        labels[ids, column] = label
    return pd.DataFrame(labels, columns=list(names.values())).dropna(how="all")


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
