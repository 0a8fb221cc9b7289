"""Simulates a whole audit, on images whose true labels are known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.finishing.audit_design import FIRST_RISK, draw_sample
from learning.finishing.planning import ErrorProfile, plan_audit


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
    design = plan_audit(ErrorProfile.of(confidence), images, max_error, risk).design
    order, sample = draw_sample(confidence, design.sample, rng)
    wrong = wrong[order]
    errors = sample[wrong[sample]]
    cut = design.cut(errors)
    labelled, found = cut - int((sample < cut).sum()), int((errors < cut).sum())
    bound = min(labelled, design.bound(found))
    return SimulatedAudit(images - labelled, int(wrong[:cut].sum()) - found, design.sample, bound)
