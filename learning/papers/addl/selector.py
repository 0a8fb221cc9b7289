"""The selector "addl-paper": ADDL's selection rule as its paper gives it."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from learning.models.dpl import Dpl, append_constant
from learning.selectors.contract import Indices, Pool

RIDGE = 0.01


class AddlPaper:
    """Takes the largest sums of informativeness and representativeness.

    Each image is scored alone, so near-duplicates can fill a batch, and the CNN-RNN has no say.
    """

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        """See `Selector.select`."""
        scores = dpl_informativeness(pool, rng) + mutual_information(pool.vectors[pool.candidates])
        return pool.candidates[np.argsort(-scores, kind="stable")[:count]]


def informativeness(residuals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Score DPL's (N, K) residuals as (N,): the smallest, plus the entropy of their shares.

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
    dpl = Dpl.fit(append_constant(pool.vectors[pool.rated]), members, known, rng)
    return informativeness(dpl.residuals(append_constant(pool.vectors[pool.candidates])))


def mutual_information(vectors: NDArray[np.floating]) -> NDArray[np.float64]:
    """The (N,) mutual information of each of (N, D) rows with the rest, in a Gaussian process.

    That is ½ log(σ²ₓ / σ²ₓ|rest) for the kernel K = XXᵀ + εI. The conditional variance is
    1 / (K⁻¹)ₓₓ, which Woodbury's identity turns into ε / (1 − h) with h = xᵀ(XᵀX + εI)⁻¹x,
    so that only a D×D matrix is inverted.
    """
    rows = vectors.astype(np.float64)
    inverse = np.linalg.inv(rows.T @ rows + RIDGE * np.eye(rows.shape[1]))
    leverages = np.einsum("nd,nd->n", rows @ inverse, rows)
    variances = np.einsum("nd,nd->n", rows, rows) + RIDGE
    return np.asarray(0.5 * np.log(variances * (1 - leverages) / RIDGE))
