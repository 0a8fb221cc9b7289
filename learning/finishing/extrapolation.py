"""Extrapolates a model's error rates to more training, by a power-law learning curve."""

import numpy as np
from numpy.typing import NDArray

from learning.finishing.planning import ErrorProfile

# About what the benchmarks' learning curves show: a tenth fewer errors for twice the images.
USUAL_EXPONENT = 0.15
MAX_EXPONENT = 0.5
_WEIGHT_OF_THE_USUAL = 0.25  # as much as two models, one trained on twice the other's images
_STEPS = 20


def learning_curve_exponent(trained_on: NDArray[np.integer], errors: NDArray[np.floating]) -> float:
    """Fit the exponent b of the learning curve, errors ∝ images⁻ᵇ.

    It is shrunk towards the usual one while the models are few or alike.

    Both arrays are (M,), by model. `errors` is the share that each expects on the same images.
    """
    x, y = np.log(np.maximum(trained_on, 1)), -np.log(np.maximum(errors, 1e-6))
    x -= x.mean()
    slope = (x @ y + _WEIGHT_OF_THE_USUAL * USUAL_EXPONENT) / (x @ x + _WEIGHT_OF_THE_USUAL)
    return float(np.clip(slope, 0, MAX_EXPONENT))


def after_training(
    doubts: ErrorProfile, trained_on: int, more: int, exponent: float
) -> ErrorProfile:
    """The error profile to expect once people have rated `more` candidates for a new model.

    The selector weighs an image by about the square of its doubt, so most of its picks are images
    that people would have had to rate in any case.
    """
    images = doubts.images
    for _ in range(_STEPS):
        appeal = images * (doubts.chances**2 + 1e-9)
        images = images - np.minimum(images, appeal / appeal.sum() * more / _STEPS)
    return ErrorProfile(images, doubts.chances * (1 + more / max(trained_on, 1)) ** -exponent)
