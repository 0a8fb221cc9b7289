"""What every backbone promises."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from PIL import Image

from learning.features.arrays import Features


class BackboneError(Exception):
    """A backbone cannot be used. The message is written for the person who chose it."""


class Backbone(Protocol):
    """A way to describe pictures in numbers."""

    @property
    def fingerprint(self) -> str:
        """A digest of all that decides its features. Only equal ones can be mixed."""
        ...

    def embed(self, pictures: Sequence[Image.Image]) -> Features:
        """A finite row for each of any number of upright pictures, of any size and mode.

        No row depends on the other pictures.
        """
        ...


@runtime_checkable
class Learned(Protocol):
    """A backbone that has learned from a project's images, so that its name does not restore it."""

    def save(self, path: Path) -> None:
        """Write what it has learned as one safetensors file, atomically."""
        ...
