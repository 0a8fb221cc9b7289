"""Dictionary pair learning (DPL), which the default selector and the ADDL baselines use.

Each class k has an analysis dictionary P, which turns a sample into a code, and a synthesis
dictionary D, which turns the code back. With the class's samples as the columns of X, and all
others as the columns of X̄, training minimises

    ‖X − DA‖² + τ‖PX − A‖² + λ‖PX̄‖² + γ‖P‖²

over D, P and the codes A, with no atom (column) of D longer than 1. The pair then rebuilds
samples of its own class well, and others badly.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from learning.models.contract import Floats

ATOMS = 25
ITERATIONS = 20
TAU = 0.05
LAMBDA = 0.003
GAMMA = 1e-4
OFFSET = 3.0
ADMM_STEPS = 20
ADMM_GROWTH = 1.2
ADMM_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class DictionaryPair:
    """The dictionaries of one class.

    Attributes:
        synthesis: D, (width, atoms).
        analysis: P, (atoms, width).
    """

    synthesis: Floats
    analysis: Floats

    def residuals(self, vectors: NDArray[np.floating]) -> Floats:
        """‖x − DPx‖² for each row x of (N, width), without building the (N, width) errors."""
        codes = vectors @ self.analysis.T.astype(vectors.dtype)
        synthesis = self.synthesis.astype(vectors.dtype)
        cross_terms = codes @ (synthesis.T @ synthesis) - 2 * (vectors @ synthesis)
        squares = np.einsum("nd,nd->n", vectors, vectors) + (codes * cross_terms).sum(axis=1)
        return np.asarray(np.maximum(squares, 0), dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Dpl:
    """A dictionary pair for each class that has samples, in the order of the classes."""

    pairs: list[DictionaryPair]

    @classmethod
    def fit(
        cls,
        vectors: NDArray[np.floating],
        members: NDArray[np.bool_],
        known: NDArray[np.bool_],
        rng: np.random.Generator,
    ) -> Self:
        """Fit on (N, width) vectors and their (N, K) classes, of which a sample may have several.

        Where `known` (N, K) is false, a sample counts neither for a class nor against it.
        """
        inside, outside = members & known, ~members & known
        classes = np.flatnonzero(inside.any(axis=0))
        pairs = [fit_pair(vectors[inside[:, k]], vectors[outside[:, k]], rng) for k in classes]
        return cls(pairs)

    def residuals(self, vectors: NDArray[np.floating]) -> Floats:
        """(N, len(pairs)): how badly each pair rebuilds each row. The smallest wins."""
        return np.stack([pair.residuals(vectors) for pair in self.pairs], axis=1)


def append_constant(points: NDArray[np.floating], offset: float = OFFSET) -> NDArray[np.floating]:
    """Append a constant to each of (N, D) points, and scale it to unit length: (N, D + 1).

    A dictionary rebuilds −x as well as x, and the embedding is centred: opposite classes would be
    one and the same.
    """
    vectors = np.column_stack([points, np.full(len(points), offset, points.dtype)])
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def fit_pair(
    inside: NDArray[np.floating], outside: NDArray[np.floating], rng: np.random.Generator
) -> DictionaryPair:
    """Fit a class's dictionaries, given its samples and the others' as rows.

    It minimises over A, P and D in turn.
    """
    samples, others = inside.T.astype(np.float64), outside.T.astype(np.float64)
    width = len(samples)
    synthesis = _clip_norms(rng.standard_normal((width, ATOMS)))
    analysis = _clip_norms(rng.standard_normal((width, ATOMS))).T

    penalty = LAMBDA * others @ others.T + GAMMA * np.eye(width)
    # All of P's update but the codes is the same in every iteration.
    to_analysis = TAU * np.linalg.solve(TAU * samples @ samples.T + penalty, samples).T

    for _ in range(ITERATIONS):
        to_codes = np.linalg.inv(synthesis.T @ synthesis + TAU * np.eye(ATOMS))
        codes = to_codes @ (TAU * analysis + synthesis.T) @ samples
        analysis = codes @ to_analysis
        synthesis = _update_synthesis(samples, codes, synthesis)
    return DictionaryPair(synthesis, analysis)


def _update_synthesis(samples: Floats, codes: Floats, start: Floats) -> Floats:
    """Lower ‖X − DA‖² by ADMM: one copy of D fits, another obeys the norm, and they must meet."""
    correlation, gram = samples @ codes.T, codes @ codes.T
    bounded, dual, rho = start, np.zeros_like(start), 1.0
    for _ in range(ADMM_STEPS):
        free = (correlation + rho * (bounded - dual)) @ np.linalg.inv(gram + rho * np.eye(ATOMS))
        previous, bounded = bounded, _clip_norms(free + dual)
        if np.mean((bounded - previous) ** 2) < ADMM_TOLERANCE:
            break
        # The dual is kept in units of ρ, so it shrinks as ρ grows.
        dual, rho = (dual + free - bounded) / ADMM_GROWTH, rho * ADMM_GROWTH
    # ADMM that is stopped early need not have descended.
    return min(bounded, start, key=lambda atoms: _squared(samples - atoms @ codes))


def _clip_norms(atoms: Floats) -> Floats:
    """Scale down each column that is longer than 1."""
    shortened: Floats = atoms / np.maximum(np.linalg.norm(atoms, axis=0), 1)
    return shortened


def _squared(matrix: Floats) -> float:
    return float(np.sum(matrix**2))
