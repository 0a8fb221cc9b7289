"""Finds likely label errors: labels that a model which never saw them confidently contradicts.

The bar is that of confident learning (Northcutt, Jiang and Chuang): the model must be as sure of
the opposite as it is, on average, where the opposite is the label. Without it, every 1 of a rare
attribute that the model has yet to learn would be in doubt.
"""

import numpy as np
from numpy.typing import NDArray

LEAST_SURE = 0.9


def likely_label_errors(
    labels: NDArray[np.bool_], chances: NDArray[np.floating]
) -> NDArray[np.bool_]:
    """(N,), true for the likely errors among one attribute's labels.

    `chances` are the model's out-of-sample probabilities of a 1.
    """
    found = np.zeros(len(labels), bool)
    for opposite, sureness in ((labels, chances), (~labels, 1 - chances)):
        if opposite.any():
            found |= ~opposite & (sureness >= max(LEAST_SURE, float(sureness[opposite].mean())))
    return found
