"""The default classifier, after Zhao et al., "A CNN-RNN Architecture for Multi-Label Weather
Recognition".

The CNN's features are cached, so this is what comes after it: a compact recurrent head on the
maps, and beside that a kernel path from the pooled features and the name prior.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from learning.default_model import label_sets
from learning.default_model.head import RecurrentHead, in_batches
from learning.default_model.head_storage import head_arrays, load_head
from learning.default_model.head_training import fit_head
from learning.default_model.kernel_path import KernelPath
from learning.default_model.label_order import label_order
from learning.default_model.soft_labels import soften
from learning.default_model.thresholds import best_cuts, lift
from learning.device import chosen_device, seeded
from learning.models.contract import Arrays, Floats, Inputs, Lesson, Prediction, part, prefixed
from learning.models.targets import THRESHOLD

# The head overfits a few hundred images, so its say grows with their number.
FULL_HEAD_SHARE = 0.4
HALF_SHARE_AT = 400
JUST_UNDER = 0.499


@dataclass(frozen=True, eq=False)
class CnnRnn:
    """See `Classifier`.

    Attributes:
        kernel: Calibrated.
        head: Reads the maps.
        head_share: How much say it has, from 0 to 1.
        cuts: (A,), the chance from which each label is given.
        cross_validated: (N, A), the kernel path's chances for each image that it was trained on,
            had it not seen that image's group.
    """

    kernel: KernelPath
    head: RecurrentHead
    head_share: float
    cuts: Floats
    cross_validated: Floats

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        maps = lesson.rated.features.maps
        with seeded(lesson.seed):
            head = RecurrentHead(maps.shape[1:], label_order(lesson.targets.positives))
            rng = np.random.default_rng(lesson.seed)
            fit_head(head.to(chosen_device()), maps, soften(lesson.targets), rng, lesson.progress)
        return cls.beside(head, FULL_HEAD_SHARE * len(maps) / (len(maps) + HALF_SHARE_AT), lesson)

    @classmethod
    def beside(cls, head: RecurrentHead, share: float, lesson: Lesson) -> Self:
        """Fit the rest of the classifier, to go with a trained head."""
        kernel, cross_validated = KernelPath.fit(lesson)
        uncut = cls(kernel, head, share, np.zeros(0), cross_validated)
        chances = [uncut._chances(i, kernel.apply(i)[0]) for i in (lesson.rated, lesson.unrated)]
        return replace(uncut, cuts=best_cuts(np.concatenate(chances)))

    def predict(self, inputs: Inputs) -> Prediction:
        logits, departures = self.kernel.apply(inputs)
        chances = self._chances(inputs, logits)
        probabilities = lift(chances, self.cuts).astype(np.float32)
        labels, (without, with_it) = probabilities >= THRESHOLD, self.kernel.usual_strengths
        strengths = (1 - chances) * without + chances * with_it + departures
        strengths = np.where(labels, strengths.clip(THRESHOLD, 1), strengths.clip(0, JUST_UNDER))
        # By the kernel path alone, since the head has no part in calibration.
        confidence = label_sets.chance_of(labels, logits, self.kernel.bonuses)
        return Prediction(
            probabilities, strengths.astype(np.float32), confidence.astype(np.float32)
        )

    def _chances(self, inputs: Inputs, logits: Floats) -> Floats:
        """The head moves each of the kernel path's logits by its share of how far it disagrees."""
        chances = label_sets.believe(logits, self.kernel.bonuses).marginals
        if not self.head_share:
            return chances
        recurrent = in_batches(self.head, self.head, inputs.features.maps)
        odds = np.log(chances + 1e-6) - np.log(1 - chances + 1e-6)
        moved = logits + self.head_share * (recurrent - odds)
        return label_sets.believe(moved, self.kernel.bonuses).marginals

    def activations(self, inputs: Inputs) -> NDArray[np.float32]:
        """See `ShowsWhere`."""
        maps = inputs.features.maps
        return in_batches(self.head, self.head.activations, maps, *maps.shape[2:])

    def arrays(self) -> Arrays:
        return {
            **prefixed("kernel", vars(self.kernel)),
            **head_arrays(self.head),
            "head_share": np.array([self.head_share]),
            "cuts": self.cuts,
            "cross_validated": self.cross_validated,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            KernelPath(**part("kernel", arrays)),
            load_head(RecurrentHead, arrays),
            arrays["head_share"].item(),
            arrays["cuts"],
            arrays["cross_validated"],
        )
