"""Simulates a whole audit, on images whose true labels are known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.finishing.audit import FIRST_RISK, draw
from learning.finishing.planning import Doubts, plan


class SimulatedAudit(NamedTuple):
    """The result of one simulated audit. All figures count images."""

    rated: int  # of the whole dataset, by people: all that the model does not label
    errors_left: int  # among the model's labels
    sample: int
    bound: int


def simulate(
    confidence: NDArray[np.floating],
    wrong: NDArray[np.bool_],
    images: int,
    max_error: float,
    rng: np.random.Generator,
    risk: float = FIRST_RISK,
) -> SimulatedAudit:
    """Plan, draw and cut as a project does. The promise holds if `errors_left` is at most εN.

    `confidence` and `wrong` are (U,), for the unrated images outside the test sample. `images` is
    N, and includes the training images and the test sample.
    """
    terms = plan(Doubts.of(confidence), images, max_error, risk).terms
    order, sample = draw(confidence, terms.sample, rng)
    wrong = wrong[order]
    errors = sample[wrong[sample]]
    cut = terms.cut(errors)
    labelled, found = cut - int((sample < cut).sum()), int((errors < cut).sum())
    bound = min(labelled, terms.bound(found))
    return SimulatedAudit(images - labelled, int(wrong[:cut].sum()) - found, terms.sample, bound)
