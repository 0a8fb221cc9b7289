"""How raters use the scale."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from annotator.crowd.record.consensus import FULL
from annotator.quality.strengths import blind

_TENTH = FULL // 10


def histograms(strengths: pd.DataFrame, names: Mapping[int, str]) -> dict[str, pd.DataFrame]:
    """By name of a rated attribute: its blind `ratings`, and their `share`, at each `strength`.

    The eleven bins are centred on the tenths, which is where the desk's keys put a rating.
    """
    counting, tables = blind(strengths), {}
    for key, name in names.items():
        millionths = counting["millionths"][counting["attribute"] == key].to_numpy()
        if len(millionths):
            counts = np.bincount((millionths + _TENTH // 2) // _TENTH, minlength=11)
            tables[name] = pd.DataFrame(
                {"strength": np.arange(11) / 10, "ratings": counts, "share": counts / counts.sum()}
            )
    return tables
