"""The backbone "sky": bags of visual words over the sky and over the rest of an image."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from PIL import Image
from sklearn.cluster import KMeans

from learning.features.arrays import Features
from learning.features.backbones.spec import BackboneSpec
from learning.papers.addl.sky.descriptors import (
    COLOUR_BINS,
    MAP_SHAPE,
    Floats,
    SkyDescriptors,
    describe,
    histogram,
)
from learning.storage import array_files

VERSION = b"sky-1"  # part of the fingerprint: change it with the detector or the descriptors
WORDS = 200
SAMPLE_IMAGES = 256
SAMPLE_DESCRIPTORS = 10_000
ITERATIONS = 20

OF_THE_SKY = ("sift", "lbp", "gradient")
OF_THE_REST = ("contrast", "dark_channel")
SKY_WIDTH = 3 * COLOUR_BINS + len(OF_THE_SKY) * WORDS
WIDTH = SKY_WIDTH + len(OF_THE_REST) * WORDS


@dataclass(frozen=True, eq=False)
class SkyBackbone:
    """A `LearnedBackbone` of eight histograms of 200 bins: six of the sky, and two of the rest.

    Attributes:
        vocabularies: By the name of a descriptor, from 1 to 200 words as rows.
    """

    vocabularies: dict[str, Floats]

    @classmethod
    def fit(cls, pictures: Iterable[Image.Image]) -> Self:
        """Learn the words from the first 256 of one or more images. It uses no labels."""
        found = [describe(picture).local for picture in islice(pictures, SAMPLE_IMAGES)]
        if not found:
            raise ValueError("The sky features need at least one image to learn their words from.")
        return cls(
            {name: _fit_vocabulary(np.vstack([one[name] for one in found])) for name in found[0]}
        )

    def embed(self, pictures: Sequence[Image.Image]) -> Features:
        """The histograms in `pooled`, and each `SkyDescriptors.grid` in `maps`."""
        maps = np.empty((len(pictures), *MAP_SHAPE), np.float32)
        pooled = np.empty((len(pictures), WIDTH), np.float32)
        for row, description in enumerate(map(describe, pictures)):
            maps[row], pooled[row] = description.grid, self._histograms(description)
        return Features(maps, pooled, pooled[:, :0], pooled[:, :0])

    def _histograms(self, description: SkyDescriptors) -> Floats:
        bags = [
            _bag_of_words(description.local[name], self.vocabularies[name])
            for name in (*OF_THE_SKY, *OF_THE_REST)
        ]
        return np.concatenate([description.colours, *bags])

    @property
    def fingerprint(self) -> str:
        """A digest of the words. Features can be mixed only when it is the same."""
        return hashlib.sha256(VERSION + safetensors.numpy.save(self.vocabularies)).hexdigest()

    def save(self, path: Path) -> None:
        """Write one safetensors file, atomically."""
        array_files.save(path, self.vocabularies)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        return cls(array_files.load(path))


def build(spec: BackboneSpec, sample: Iterable[Image.Image]) -> SkyBackbone:
    """See `BackboneFactory`."""
    return SkyBackbone.fit(sample)


def restore(spec: BackboneSpec, learned: Path) -> SkyBackbone:
    """See `BackboneFactory`."""
    return SkyBackbone.load(learned)


def _fit_vocabulary(descriptors: Floats) -> Floats:
    """The centres of k-means, or the descriptors themselves where they are as few."""
    if len(descriptors) == 0:
        return np.zeros((1, descriptors.shape[1]), np.float32)
    sample = np.random.default_rng(0).permutation(len(descriptors))[:SAMPLE_DESCRIPTORS]
    distinct, counts = np.unique(descriptors[sample], axis=0, return_counts=True)
    if len(distinct) > WORDS:
        k_means = KMeans(WORDS, max_iter=ITERATIONS, random_state=0)
        distinct = k_means.fit(distinct, sample_weight=counts).cluster_centers_
    return np.ascontiguousarray(distinct, np.float32)


def _bag_of_words(descriptors: Floats, words: Floats) -> Floats:
    """(200,): the share of the descriptors that is nearest to each word."""
    distances = np.square(words).sum(axis=1) - 2 * descriptors @ words.T
    return histogram(distances.argmin(axis=1), WORDS)
