"""Images as points, for the classifiers that go by distances."""

import numpy as np

from learning.models.contract import Floats, Inputs

FEW_FEATURES = 4


def points(inputs: Inputs) -> Floats:
    """The images as (N, D) points: their embedding, or their pooled features if those are few.

    Scaling to unit length costs the embedding a dimension, which a few features cannot spare.
    """
    pooled = inputs.features.pooled
    return (pooled if pooled.shape[1] <= FEW_FEATURES else inputs.vectors).astype(np.float64)
