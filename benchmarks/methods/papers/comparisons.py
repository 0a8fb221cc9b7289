"""The classifiers and the selector that the papers compare with. No project can choose them."""

import numpy as np

from benchmarks.methods.papers import heads, neighbours
from learning.models.targets import THRESHOLD
from learning.papers.semi_supervised.svm import Svm
from learning.selectors.contract import Indices, Pool

COMPARISONS = {
    "attention and ConvLSTM": heads.AttentionConvLstm,
    "random label order": heads.RandomOrder,
    "ConvLSTM without attention": heads.ConvLstm,
    "LSTM with spatial attention": heads.AttendingLstm,
    "GRU with spatial attention": heads.AttendingGru,
    "CNN-LSTM": heads.CnnLstm,
    "plain CNN": heads.PlainCnn,
    "ML-KNN": neighbours.MlKnn,
    "k-NN": neighbours.NearestNeighbours,
    "RBF-SVM": Svm,
    "SRC": neighbours.Src,
}


class NearestToTheBoundary:
    """The selector of an active SVM: the images with the smallest margin."""

    def select(self, pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        margins = np.abs(pool.probabilities[pool.candidates] - THRESHOLD).min(axis=1)
        return pool.candidates[np.argsort(margins, kind="stable")[:count]]
