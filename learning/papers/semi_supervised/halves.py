"""The backbone "halves": the semi-supervised paper's two features."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from learning.features.arrays import Features
from learning.features.backbones.spec import BackboneSpec

SIDE = 224
BLUR = 5


class HalvesBackbone:
    """How dark the top half of an image is, and how dark the bottom half. It learns nothing.

    Attributes:
        fingerprint: A digest of the preprocessing.
    """

    fingerprint = hashlib.sha256(repr(("halves", SIDE, BLUR)).encode()).hexdigest()

    def embed(self, pictures: Sequence[Image.Image]) -> Features:
        """Both sums in `pooled`, and as a map of one position. Images may be of any size."""
        sums = np.array([_half_sums(picture) for picture in pictures], np.float32).reshape(-1, 2)
        return Features(sums[:, :, None, None], sums, sums[:, :0], sums[:, :0])


def build(spec: BackboneSpec, sample: Iterable[Image.Image]) -> HalvesBackbone:
    """See `BackboneFactory`."""
    return HalvesBackbone()


def restore(spec: BackboneSpec, learned: Path) -> HalvesBackbone:
    """See `BackboneFactory`."""
    return HalvesBackbone()


def _half_sums(picture: Image.Image) -> NDArray[np.floating]:
    """(2,), each divided by its number of pixels: float16 would round a raw sum to 16."""
    grey = picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    blurred = cv2.GaussianBlur(np.asarray(grey, np.float32), (BLUR, BLUR), 0)
    return np.asarray(1 - blurred.reshape(2, -1).mean(axis=1, dtype=np.float64) / 255)
