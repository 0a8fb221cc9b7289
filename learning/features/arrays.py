"""The arrays that a backbone computes for a batch of images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Features:
    """The features of N images, with one row per image in each array.

    Attributes:
        maps: (N, C, H, W), the CNN's last feature map, with its channels projected or not.
        pooled: (N, P), the spatial mean of the unprojected map.
        attended: (N, Q), the attention-pooled vector of CLIP or SigLIP 2, in the space that it
            shares with text. Q is 0 for a backbone that has none.
        earlier: (N, E), the spatial means of earlier maps, which hold colour and texture.
            E is 0 for a backbone that has none.
    """

    maps: NDArray[np.floating]
    pooled: NDArray[np.floating]
    attended: NDArray[np.floating]
    earlier: NDArray[np.floating]

    def __post_init__(self) -> None:
        arrays = vars(self).values()
        if [a.ndim for a in arrays] != [4, 2, 2, 2] or len({len(a) for a in arrays}) != 1:
            shapes = ", ".join(str(a.shape) for a in arrays)
            raise ValueError(f"Features need a map (N, C, H, W) and three (N, V), not {shapes}.")

    def __len__(self) -> int:
        return len(self.maps)

    def take(self, indices: ArrayLike) -> "Features":
        """A copy of the rows at the given positions, in that order, or under a boolean mask."""
        rows = np.asarray(indices)
        if rows.size == 0:  # numpy reads an empty list as floats, which cannot index
            rows = rows.astype(np.intp)
        return Features(*(array[rows] for array in vars(self).values()))

    @classmethod
    def concatenate(cls, parts: Sequence["Features"]) -> "Features":
        """The rows of one or more parts, end to end."""
        by_field = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, by_field))
