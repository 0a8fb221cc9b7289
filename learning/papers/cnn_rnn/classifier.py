"""The second stage of Zhao et al.'s CNN-RNN, as published."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from learning.default_model.head import in_batches
from learning.models.contract import Inputs, Lesson
from learning.papers.cnn_rnn.head import PaperHead
from learning.papers.cnn_rnn.head_only import HeadAlone
from learning.papers.cnn_rnn.training import MOST_PERIODS, fit_as_published


class PaperCnnRnn(HeadAlone[PaperHead]):
    """On VGG16's 14×14×512 map, each attribute costs 3.7 GMAC an image: it is meant for a GPU."""

    architecture = PaperHead
    most_periods: ClassVar[int] = MOST_PERIODS

    @classmethod
    def teach(cls, head: PaperHead, lesson: Lesson) -> None:
        maps, rng = lesson.rated.features.maps, np.random.default_rng(lesson.seed)
        fit_as_published(head, maps, lesson.targets, rng, lesson.progress, cls.most_periods)

    def activations(self, inputs: Inputs) -> NDArray[np.float32]:
        """See `ShowsWhere`."""
        maps = inputs.features.maps
        return in_batches(self.head, self.head.activations, maps, *maps.shape[2:])
