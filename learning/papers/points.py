"""Images as points, for the classifiers that go by distances."""

import numpy as np

from learning.models.contract import Floats, Inputs

FEW_FEATURES = 4


def points(inputs: Inputs) -> Floats:
    """(N, D): the embedding, or a few features as they are, since its unit length costs one."""
    pooled = inputs.features.pooled
    return (pooled if pooled.shape[1] <= FEW_FEATURES else inputs.vectors).astype(np.float64)
