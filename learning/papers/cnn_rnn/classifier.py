"""The method "cnn-rnn-paper": the second stage of Zhao et al.'s CNN-RNN, as published."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from learning.default_model.head import apply_in_batches
from learning.models.contract import FitInputs, Inputs
from learning.papers.cnn_rnn.head import PaperHead
from learning.papers.cnn_rnn.head_only import HeadOnlyClassifier
from learning.papers.cnn_rnn.training import MOST_PERIODS, fit_as_published


class PaperCnnRnn(HeadOnlyClassifier[PaperHead]):
    """The published head, trained by the published recipe.

    It is meant for a GPU: on VGG16's 14×14×512 map, each attribute costs 3.7 GMAC an image.
    """

    architecture = PaperHead
    most_periods: ClassVar[int] = MOST_PERIODS

    @classmethod
    def train_head(cls, head: PaperHead, fit_inputs: FitInputs) -> None:
        maps, rng = fit_inputs.rated.features.maps, np.random.default_rng(fit_inputs.seed)
        fit_as_published(head, maps, fit_inputs.targets, rng, fit_inputs.progress, cls.most_periods)

    def activations(self, inputs: Inputs) -> NDArray[np.float32]:
        """The head's class activation maps, (N, A, H, W)."""
        maps = inputs.features.maps
        return apply_in_batches(self.head, self.head.activations, maps, *maps.shape[2:])
