"""Decoding and resizing pictures for a backbone, on all cores and ahead of need."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from learning.features.arrays import Features
from learning.features.backbones.contract import Backbone

K = TypeVar("K")

CHUNK = 64
RESAMPLING = Image.Resampling.BICUBIC
# A JPEG can be decoded at a half, a quarter or an eighth of its size. Twice a CNN's usual input
# leaves the last step, which decides the finest detail, to the resampling.
LEAST_DECODED = (448, 448)


@dataclass(frozen=True)
class PictureFiles(Generic[K]):
    """Pictures that are read when they are wanted.

    One damaged file must not stop all learning: where `open` or decoding raises `OSError`, the
    picture is left out. `open` is called from several threads.
    """

    keys: Sequence[K]
    open: Callable[[K], Image.Image]

    def __iter__(self) -> Iterator[Image.Image]:
        for chunk in self.chunks():
            yield from chunk.values()

    def chunks(self, size: int = CHUNK) -> Iterator[dict[K, Image.Image]]:
        """Yield the pictures in order and in RGB, decoding the next chunk in the background."""
        with ThreadPoolExecutor(os.cpu_count()) as cores:
            coming = cores.map(self._decode, self.keys[:size])
            for start in range(0, len(self.keys), size):
                decoded = list(zip(self.keys[start : start + size], coming, strict=True))
                coming = cores.map(self._decode, self.keys[start + size : start + 2 * size])
                yield {key: picture for key, picture in decoded if picture is not None}

    def embed(
        self, backbone: Backbone, progress: Callable[[int], None] = lambda _: None
    ) -> tuple[list[K], Features]:
        """Return the keys that could be read and their features. `progress` gets the count."""
        keys: list[K] = []
        parts = []
        for chunk in self.chunks():
            progress(len(keys))
            keys += chunk
            parts.append(backbone.embed(list(chunk.values())))
        return keys, Features.concatenate(parts or [backbone.embed([])])

    def _decode(self, key: K) -> Image.Image | None:
        try:
            with self.open(key) as picture:
                return in_rgb(picture)
        except OSError:
            return None


def in_rgb(picture: Image.Image) -> Image.Image:
    """Decode an opened file, at no more than the size that a backbone has use for."""
    picture.draft("RGB", LEAST_DECODED)
    return picture.convert("RGB")


def squash(pictures: Sequence[Image.Image], size: tuple[int, int]) -> NDArray[np.uint8]:
    """Resize pictures to one (N, H, W, 3) array, whatever their aspect ratio.

    Nothing is cropped: an attribute may show only at an edge, as the sky does.
    """
    pixels = np.empty((len(pictures), size[1], size[0], 3), np.uint8)
    for picture in pictures:  # a picture that is given twice must not be decoded by two threads
        picture.load()

    def fill(row: int) -> None:
        pixels[row] = np.asarray(pictures[row].convert("RGB").resize(size, RESAMPLING))

    with ThreadPoolExecutor(os.cpu_count()) as cores:
        list(cores.map(fill, range(len(pictures))))
    return pixels
