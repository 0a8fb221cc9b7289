"""scikit-activeml's batch strategies, behind the selector contract.

They expect one class per image, so each set of labels that has been rated is a class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from skactiveml import pool as strategies
from skactiveml.base import SkactivemlClassifier

from learning.selectors.contract import Indices, Pool


class _OurModel(SkactivemlClassifier):
    """Gives a strategy the predictions that our selectors get."""

    def __init__(self, vectors=None, chances=None):
        super().__init__()
        self.vectors, self.chances = vectors, chances

    def fit(self, vectors, classes, sample_weight=None):
        return self

    def predict_proba(self, vectors):
        row_of = {vector.tobytes(): row for row, vector in enumerate(self.vectors)}
        return self.chances[[row_of[vector.tobytes()] for vector in np.float32(vectors)]]


@dataclass(frozen=True)
class Rival:
    """A `Selector` that runs scikit-activeml's strategy of this name."""

    name: str

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        label_sets, rated_classes = np.unique(pool.targets.labels, axis=0, return_inverse=True)
        classes = np.full(len(pool.vectors), np.nan)
        classes[pool.rated] = rated_classes
        chances = pool.probabilities.astype(np.float64).clip(1e-9, 1 - 1e-9)
        log_odds = np.log(chances) - np.log1p(-chances)
        model = _OurModel(pool.vectors, softmax(log_odds @ label_sets.T, axis=1))

        seed = int(rng.integers(2**31))
        options, given = {
            "Badge": ({}, (model, False)),
            "Clue": ({"cluster_algo_dict": {"random_state": seed}}, (model, False)),
            "Falcun": ({}, (model, False)),
            "TypiClust": ({}, ()),
            # Its paper's length scale. The library's default is nearly linear on unit vectors.
            "MaxHerding": ({"metric_dict": {"gamma": 1.0}}, ()),
        }[self.name]
        strategy = getattr(strategies, self.name)(random_state=seed, **options)
        picks = strategy.query(pool.vectors, classes, *given, batch_size=count)
        return np.array(list(dict.fromkeys(np.ravel(picks))), np.intp)


RIVALS = {name: Rival(name) for name in ("Badge", "Clue", "Falcun", "TypiClust", "MaxHerding")}
