"""A model's strengths as an audit stores them: millionths, which also settle the labels."""

import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from annotator.crowd.record.consensus import FULL, HALF, reaches_threshold

NOT_THE_MODELS = -1  # people had already settled that attribute of that image


def freeze(
    probabilities: NDArray[np.floating], strengths: NDArray[np.floating]
) -> NDArray[np.int32]:
    """(U, A) millionths, each on its label's side of one half. A row's bytes are what is stored."""
    millionths = np.rint(strengths.astype(np.float64) * FULL)
    labelled = reaches_threshold(probabilities)
    kept = np.where(labelled, millionths.clip(HALF, FULL), millionths.clip(0, HALF - 1))
    return kept.astype("<i4")


def thaw(stored: bytes, attribute_ids: Sequence[int]) -> dict[int, int]:
    """Millionths by attribute id."""
    pairs = zip(attribute_ids, struct.unpack(f"<{len(attribute_ids)}i", stored), strict=True)
    return {key: millionths for key, millionths in pairs if millionths != NOT_THE_MODELS}
