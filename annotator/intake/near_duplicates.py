"""Telling from pixels alone that two images show the same thing.

A signature is a short vector, and two images are near-duplicates when their signatures are close.
Each set has a leader, its first image, and a newcomer is compared with leaders only. So a slowly
changing view cannot chain into one set.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from scipy.fft import dctn
from scipy.spatial import KDTree
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from db.tables import Image

MAX_DISTANCE = 0.15

_SIDE = 16
_NOISE = 2  # grey levels of contrast below which a pattern is mostly compression noise
_DARK = 16  # grey levels added to the brightness, so that night does not magnify differences
_INDEXED = 16  # leading dimensions
_CANDIDATES = 32
_SLACK = 0.5  # the tree may skip what is over 2/3 of the way out, which seldom passes in full

_FREQUENCY = np.add.outer(np.arange(_SIDE), np.arange(_SIDE))
_PATTERN = (_FREQUENCY > 0) & (_FREQUENCY < _SIDE)
_COLOUR = _FREQUENCY < 4
# Frames of one camera share their broad shapes; clouds and shadows differ in the finer ones.
_EMPHASIS = np.sqrt(np.hypot(*np.indices((_SIDE, _SIDE))))
# Coarse terms vary the most, so they go first, where the index sees them.
_ORDER = np.argsort(
    np.r_[0, _FREQUENCY[_PATTERN], np.tile(3 * _FREQUENCY[_COLOUR], 2)], kind="stable"
)
_STORED = np.dtype("<f2")

Vectors = NDArray[np.float16]


def signature(picture: Pillow.Image) -> bytes:
    """Brightness, the pattern of light and dark, and colour, from a 16 × 16 cosine transform.

    Pattern and colour are relative, so a change of exposure moves only the brightness.
    """
    pixels = np.asarray(picture.resize((_SIDE, _SIDE), Pillow.Resampling.BILINEAR), np.float64)
    grey = pixels @ (0.299, 0.587, 0.114)
    planes = np.stack([grey, pixels[..., 0] - grey, pixels[..., 2] - grey])
    spectra = dctn(planes, axes=(1, 2), norm="ortho") / _SIDE
    brightness = grey.mean() + _DARK
    pattern = (spectra[0] * _EMPHASIS)[_PATTERN]
    vector = np.r_[
        np.log(brightness) / 2,
        pattern / np.hypot(np.linalg.norm(pattern), _NOISE),
        spectra[1:, _COLOUR].ravel() / brightness,
    ]
    return bytes(vector[_ORDER].astype(_STORED))


class _Block:
    """Some leaders, with a tree over the leading dimensions of their signatures."""

    def __init__(self, ids: NDArray[np.int64], vectors: Vectors) -> None:
        self.ids, self.vectors = ids, vectors
        self._tree = KDTree(vectors[:, :_INDEXED], leafsize=64, balanced_tree=False)

    def candidates(self, vector: Vectors) -> NDArray[np.intp]:
        """The nearest rows by a lower bound on their distance."""
        _, found = self._tree.query(
            vector[:_INDEXED], k=_CANDIDATES, eps=_SLACK, distance_upper_bound=MAX_DISTANCE
        )
        rows = np.asarray(found)
        return rows[rows < len(self.ids)]


class Leaders:
    """The first image of every set, searchable while it grows.

    A k-d tree cannot grow, so there are a few of them, each under half the size of the one before
    (Bentley and Saxe's logarithmic method).
    """

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._recent: dict[int, bytes] = {}

    @classmethod
    def load(cls, session: Session) -> Self:
        comparable = func.length(Image.signature) == len(_ORDER) * _STORED.itemsize
        query = select(Image.id, Image.signature).where(Image.near_duplicate_of.is_(None))
        leaders = cls()
        for image_id, stored in session.execute(query.where(comparable)):
            leaders.add(image_id, stored)
        leaders.index()
        return leaders

    def nearest(self, signature: bytes) -> int | None:
        """The id of the closest leader, if it is a near-duplicate."""
        vector = _vectors([signature])[0]
        ids, vectors = list(self._recent), [_vectors(list(self._recent.values()))]
        for block in self._blocks:
            rows = block.candidates(vector)
            ids += block.ids[rows].tolist()
            vectors.append(block.vectors[rows])
        distances = np.linalg.norm(np.concatenate(vectors, dtype=np.float32) - vector, axis=1)
        return ids[distances.argmin()] if ids and distances.min() < MAX_DISTANCE else None

    def add(self, image_id: int, signature: bytes) -> None:
        """Quick enough for a write transaction. Call `index` after every few."""
        self._recent[image_id] = signature

    def index(self) -> None:
        """Move the recent leaders, which `nearest` compares one by one, into a tree."""
        if not self._recent:
            return
        ids, vectors = np.array(list(self._recent)), _vectors(list(self._recent.values()))
        self._recent = {}
        while self._blocks and len(self._blocks[-1].ids) <= 2 * len(ids):
            block = self._blocks.pop()
            ids = np.concatenate([block.ids, ids])
            vectors = np.concatenate([block.vectors, vectors])
        self._blocks.append(_Block(ids, vectors))


def _vectors(signatures: Sequence[bytes]) -> Vectors:
    """Shape (signatures, dimensions)."""
    return np.frombuffer(b"".join(signatures), _STORED).reshape(-1, len(_ORDER))
