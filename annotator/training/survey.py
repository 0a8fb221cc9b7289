"""Every image that has features, as a new model sees it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from annotator.base.progress import Progress
from learning.features.cache import FeatureCache
from learning.models.contract import Prediction
from learning.models.model import Model


@dataclass(frozen=True)
class Survey:
    row_of: dict[int, int]  # by image id, in the order of the rows
    vectors: NDArray[np.float32]  # (N, D)
    prediction: Prediction

    @classmethod
    def take(
        cls, model: Model, cache: FeatureCache, hashes: Mapping[int, str], progress: Progress
    ) -> Self:
        """`hashes` are by image id, in the order that the rows will have."""
        row_of_hash = {sha256: row for row, sha256 in enumerate(hashes.values())}
        columns: list[NDArray[np.float32]] = []
        done = 0
        # Chunks come in no set order, and the same project must choose the same images.
        for keys, features in cache.batches(row_of_hash):
            inputs = model.reader.read(features)
            parts = [inputs.vectors, *vars(model.classifier.predict(inputs)).values()]
            columns = columns or [np.empty((len(hashes), *p.shape[1:]), np.float32) for p in parts]
            for column, part in zip(columns, parts, strict=True):
                column[[row_of_hash[key] for key in keys]] = part
            done += len(keys)
            progress("Predicting", done, len(hashes))
        vectors, *predicted = columns
        return cls({key: row for row, key in enumerate(hashes)}, vectors, Prediction(*predicted))

    @cached_property
    def image_ids(self) -> NDArray[np.int64]:
        """(N,), by row."""
        return np.fromiter(self.row_of, np.int64)

    def rows(self, image_ids: Iterable[int]) -> NDArray[np.intp]:
        """Of those of the images that it holds."""
        return np.array([self.row_of[key] for key in image_ids if key in self.row_of], np.intp)
