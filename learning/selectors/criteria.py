"""What makes an image worth rating, as pure functions. Higher is always more worth it."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from learning.models.dpl import Dpl, fit_pair, off_centre
from learning.models.targets import THRESHOLD
from learning.selectors.contract import Pool

RIDGE = 0.01
SCARCITY_POWER = 0.8
DPL_IMAGES = 2000
DPL_WIDTH = 64  # of the embedding's leading dimensions
_TINY = 1e-12


def doubt(probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
    """(N, A): 1 for a toss-up, and 0 for a certainty."""
    return np.asarray((1 - 2 * np.abs(probabilities.astype(np.float64) - THRESHOLD)) ** 2)


def scarcity(probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
    """(A,) from (N, A). One mistake costs a rare attribute's F1 more than a common one's."""
    expected = probabilities.sum(axis=0, dtype=np.float64)
    return np.asarray(((len(probabilities) + 2) / (expected + 1)) ** SCARCITY_POWER)


def dpl_dissent(pool: Pool, rng: np.random.Generator) -> NDArray[np.bool_]:
    """(candidates, A), true where DPL, as a second opinion, gives another label than the model.

    Each attribute has a dictionary pair for its ones and a pair for its zeros. DPL may give as
    many ones as the model does, to the images that the first pair rebuilds best.
    """
    rows = rng.permutation(len(pool.rated))[:DPL_IMAGES]
    targets, vectors = pool.targets.take(rows), off_centre(pool.vectors[:, :DPL_WIDTH])
    rated, candidates = vectors[pool.rated[rows]], vectors[pool.candidates]
    labels = pool.probabilities[pool.candidates] >= THRESHOLD
    dissent = np.zeros_like(labels)
    for column, known in enumerate(targets.known.T):
        ones, zeros = (rated[known & (targets.labels[:, column] == side)] for side in (1, 0))
        if len(ones) and len(zeros):
            as_one = fit_pair(ones, zeros, rng).residuals(candidates)
            as_zero = fit_pair(zeros, ones, rng).residuals(candidates)
            best_first = np.argsort((as_one + _TINY) / (as_zero + _TINY), kind="stable")
            dissent[best_first[: labels[:, column].sum()], column] = True
            dissent[:, column] ^= labels[:, column]
    return dissent


def informativeness(residuals: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N,) from DPL's (N, K) residuals: the smallest, plus the entropy of their shares.

    The first is high when no class explains an image, and the second when no class stands out.
    """
    residuals = np.maximum(residuals, np.finfo(np.float64).tiny)
    shares = residuals / residuals.sum(axis=1, keepdims=True)
    return np.asarray(residuals.min(axis=1) + entr(shares).sum(axis=1))


def dpl_informativeness(pool: Pool, rng: np.random.Generator) -> NDArray[np.float64]:
    """Each candidate's `informativeness` under a DPL fitted to the rated images.

    An image belongs to the class of each of its labels, and those with none form one more class.
    """
    targets = pool.targets
    if not targets.known.any():
        return np.zeros(len(pool.candidates))
    has_label = targets.positives.any(axis=1)
    members = np.column_stack([targets.positives, ~has_label])
    known = np.column_stack([targets.known, targets.known.any(axis=1)])
    dpl = Dpl.fit(off_centre(pool.vectors[pool.rated]), members, known, rng)
    return informativeness(dpl.residuals(off_centre(pool.vectors[pool.candidates])))


def mutual_information(vectors: NDArray[np.floating]) -> NDArray[np.float64]:
    """(N,): what each row of (N, D) shares with all the others, under a Gaussian process.

    That is ½ log(σ²ₓ / σ²ₓ|rest) for the kernel K = XXᵀ + εI. The conditional variance is
    1 / (K⁻¹)ₓₓ, which Woodbury's identity turns into ε / (1 − h) with h = xᵀ(XᵀX + εI)⁻¹x,
    so that only a D×D matrix is inverted.
    """
    rows = vectors.astype(np.float64)
    inverse = np.linalg.inv(rows.T @ rows + RIDGE * np.eye(rows.shape[1]))
    leverages = np.einsum("nd,nd->n", rows @ inverse, rows)
    variances = np.einsum("nd,nd->n", rows, rows) + RIDGE
    return np.asarray(0.5 * np.log(variances * (1 - leverages) / RIDGE))
