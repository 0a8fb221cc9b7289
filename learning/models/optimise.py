"""Finds the most probable parameters under Gaussian priors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from learning.models.contract import Floats

Objective = Callable[..., tuple[float, Sequence[NDArray[np.floating]]]]

ITERATIONS = 60


class Gaussian(NamedTuple):
    """What is expected of an array of parameters before any data."""

    mean: Floats
    spread: float


def most_probable(objective: Objective, *priors: Gaussian) -> list[Floats]:
    """One array per prior. `objective` takes them, and gives a loss and its gradient by each."""
    ends = np.cumsum([prior.mean.size for prior in priors])

    # The search runs in standard deviations, where every direction has about the same scale.
    def parameters(deviations: Floats) -> list[Floats]:
        pieces = zip(priors, np.split(deviations, ends[:-1]), strict=True)
        return [mean + spread * piece.reshape(mean.shape) for (mean, spread), piece in pieces]

    def penalised(deviations: Floats) -> tuple[float, Floats]:
        loss, gradients = objective(*parameters(deviations))
        slopes = [prior.spread * np.ravel(g) for prior, g in zip(priors, gradients, strict=True)]
        return loss + float(deviations @ deviations) / 2, deviations + np.concatenate(slopes)

    found = minimize(
        penalised,
        np.zeros(ends[-1]),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": ITERATIONS, "maxcor": 5, "ftol": 1e-5},
    )
    return parameters(found.x)
