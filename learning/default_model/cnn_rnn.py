"""The default classifier, "cnn-rnn".

It follows Zhao et al., "A CNN-RNN Architecture for Multi-Label Weather Recognition". The CNN's
features are cached, so this is what comes after it: a compact recurrent head on the maps, and
beside that a kernel path from the pooled features and the name prior.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from learning.default_model import label_sets
from learning.default_model.head import RecurrentHead, apply_in_batches
from learning.default_model.head_storage import head_arrays, load_head
from learning.default_model.head_training import fit_head
from learning.default_model.kernel_path import KernelPath
from learning.default_model.label_order import label_order
from learning.default_model.soft_labels import balanced_soft_labels
from learning.default_model.thresholds import best_f1_thresholds, move_thresholds_to_half
from learning.device import chosen_device, seeded
from learning.models.contract import (
    Arrays,
    FitInputs,
    Floats,
    Inputs,
    Prediction,
    prefixed,
    unprefixed,
)
from learning.models.targets import THRESHOLD

# The head overfits a few hundred images, so its weight grows with their number.
FULL_HEAD_SHARE = 0.4
HALF_SHARE_AT = 400
JUST_UNDER = 0.499  # the highest strength that goes with a label of 0


@dataclass(frozen=True, eq=False)
class CnnRnn:
    """The default `Classifier`: the kernel path, with its logits adjusted by the recurrent head.

    Attributes:
        kernel: The kernel path, already calibrated.
        head: The recurrent head, which reads the maps.
        head_share: The head's weight in the prediction, from 0 to 1.
        thresholds: (A,), the probability from which each label is given.
        cross_validated: (N, A), the kernel path's chances for each image that it was trained on,
            had it not seen that image's group.
    """

    kernel: KernelPath
    head: RecurrentHead
    head_share: float
    thresholds: Floats
    cross_validated: Floats

    @classmethod
    def fit(cls, fit_inputs: FitInputs) -> Self:
        maps, targets = fit_inputs.rated.features.maps, fit_inputs.targets
        with seeded(fit_inputs.seed):
            head = RecurrentHead(maps.shape[1:], label_order(targets.positives))
            labels, rng = balanced_soft_labels(targets), np.random.default_rng(fit_inputs.seed)
            fit_head(head.to(chosen_device()), maps, labels, rng, fit_inputs.progress)
        share = FULL_HEAD_SHARE * len(maps) / (len(maps) + HALF_SHARE_AT)
        return cls.with_head(head, share, fit_inputs)

    @classmethod
    def with_head(cls, head: RecurrentHead, share: float, fit_inputs: FitInputs) -> Self:
        """Fit the rest of the classifier, to go with a trained head."""
        kernel, cross_validated = KernelPath.fit(fit_inputs)
        draft = cls(kernel, head, share, np.zeros(0), cross_validated)
        chances = [
            draft._chances(i, kernel.apply(i)[0]) for i in (fit_inputs.rated, fit_inputs.unrated)
        ]
        return replace(draft, thresholds=best_f1_thresholds(np.concatenate(chances)))

    def predict(self, inputs: Inputs) -> Prediction:
        logits, departures = self.kernel.apply(inputs)
        chances = self._chances(inputs, logits)
        probabilities = move_thresholds_to_half(chances, self.thresholds).astype(np.float32)
        labels, (without, with_it) = probabilities >= THRESHOLD, self.kernel.usual_strengths
        strengths = (1 - chances) * without + chances * with_it + departures
        strengths = np.where(labels, strengths.clip(THRESHOLD, 1), strengths.clip(0, JUST_UNDER))
        # By the kernel path alone, since the head has no part in calibration.
        confidence = label_sets.set_probability(labels, logits, self.kernel.bonuses)
        return Prediction(
            probabilities, strengths.astype(np.float32), confidence.astype(np.float32)
        )

    def _chances(self, inputs: Inputs, logits: Floats) -> Floats:
        """Combine the two paths into (N, A) probabilities.

        The head moves each of the kernel path's logits by its share of how far it disagrees.
        """
        chances = label_sets.posterior(logits, self.kernel.bonuses).marginals
        if not self.head_share:
            return chances
        recurrent = apply_in_batches(self.head, self.head, inputs.features.maps)
        odds = np.log(chances + 1e-6) - np.log(1 - chances + 1e-6)
        moved = logits + self.head_share * (recurrent - odds)
        return label_sets.posterior(moved, self.kernel.bonuses).marginals

    def activations(self, inputs: Inputs) -> NDArray[np.float32]:
        """The head's class activation maps, (N, A, H, W)."""
        maps = inputs.features.maps
        return apply_in_batches(self.head, self.head.activations, maps, *maps.shape[2:])

    def arrays(self) -> Arrays:
        return {
            **prefixed("kernel", vars(self.kernel)),
            **head_arrays(self.head),
            "head_share": np.array([self.head_share]),
            "cuts": self.thresholds,
            "cross_validated": self.cross_validated,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            KernelPath(**unprefixed("kernel", arrays)),
            load_head(RecurrentHead, arrays),
            arrays["head_share"].item(),
            arrays["cuts"],
            arrays["cross_validated"],
        )
