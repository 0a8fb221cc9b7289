"""What a backbone makes of a batch of images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Features:
    """One row per image in each array.

    Attributes:
        maps: (N, C, H, W), the CNN's last feature map, with its channels projected or not.
        pooled: (N, P), the spatial mean of the unprojected map.
        attended: (N, Q), CLIP's attention-pooled vector, in the space it shares with text.
            Q is 0 for a backbone that has none.
    """

    maps: NDArray[np.floating]
    pooled: NDArray[np.floating]
    attended: NDArray[np.floating]

    def __post_init__(self) -> None:
        arrays = (self.maps, self.pooled, self.attended)
        if [a.ndim for a in arrays] != [4, 2, 2] or len({len(a) for a in arrays}) != 1:
            shapes = ", ".join(str(a.shape) for a in arrays)
            raise ValueError(f"Features need shapes (N, C, H, W), (N, P), (N, Q), not {shapes}.")

    def __len__(self) -> int:
        return len(self.maps)

    def take(self, indices: ArrayLike) -> "Features":
        """A copy of the rows at the given positions, in that order, or under a boolean mask."""
        rows = np.asarray(indices)
        if rows.size == 0:  # numpy reads an empty list as floats, which cannot index
            rows = rows.astype(np.intp)
        return Features(self.maps[rows], self.pooled[rows], self.attended[rows])

    @classmethod
    def concatenate(cls, parts: Sequence["Features"]) -> "Features":
        """The rows of one or more parts, end to end."""
        return cls(
            np.concatenate([part.maps for part in parts]),
            np.concatenate([part.pooled for part in parts]),
            np.concatenate([part.attended for part in parts]),
        )
