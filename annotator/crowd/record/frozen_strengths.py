"""The storage format of the model's strengths in an audit: millionths, which imply the labels."""

import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from annotator.crowd.record.consensus import FULL, HALF, reaches_threshold

NOT_THE_MODELS = -1  # people had already settled that attribute of that image


def freeze(
    probabilities: NDArray[np.floating], strengths: NDArray[np.floating]
) -> NDArray[np.int32]:
    """Convert predictions to (U, A) millionths, each on its label's side of 0.5.

    The bytes of one row are what is stored for an image.
    """
    millionths = np.rint(strengths.astype(np.float64) * FULL)
    is_positive = reaches_threshold(probabilities)
    clipped = np.where(is_positive, millionths.clip(HALF, FULL), millionths.clip(0, HALF - 1))
    return clipped.astype("<i4")


def thaw(stored: bytes, attribute_ids: Sequence[int]) -> dict[int, int]:
    """Decode one stored row into millionths by attribute id."""
    pairs = zip(attribute_ids, struct.unpack(f"<{len(attribute_ids)}i", stored), strict=True)
    return {
        attribute_id: millionths
        for attribute_id, millionths in pairs
        if millionths != NOT_THE_MODELS
    }
