"""From the name of a backbone to the backbone.

Each is imported when it is wanted: torch takes seconds and half a gigabyte, and a process whose
cache is full needs none of it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from learning import array_files
from learning.features.contract import Backbone
from learning.features.presets import Preset, preset_of


@dataclass(frozen=True)
class Choice:
    """
    Attributes:
        name: A preset, or a CNN in timm.
        weights: A CNN's safetensors file, in place of its published weights.
        graphs: A folder in which to keep compiled CNNs. Without one, none is compiled.
        expected: How many images it is likely to see, which decides whether compiling pays.
    """

    name: str
    weights: Path | None = None
    graphs: Path | None = None
    expected: int = 0

    @property
    def preset(self) -> Preset:
        return preset_of(self.name)

    def fit(self, sample: Iterable[Image.Image]) -> Backbone:
        """The backbone for a new feature set. Only `sky` looks at the sample."""
        if self.name == "sky":
            from learning.papers.addl.sky import SkyBackbone

            return SkyBackbone.fit(sample)
        return self._as_published()

    def restore(self, learned: Path) -> Backbone:
        """The backbone that saved what it had learned at this path, if it had learned anything."""
        if self.name == "sky":
            from learning.papers.addl.sky import SkyBackbone

            return SkyBackbone.load(learned)
        if array_files.exists(learned):
            from learning.features.networks import load_trunk
            from learning.features.tuned import TunedBackbone

            return TunedBackbone.load(load_trunk(self.name, self.weights), learned)
        return self._as_published()

    def _as_published(self) -> Backbone:
        if self.name == "halves":
            from learning.papers.semi_supervised.halves import HalvesBackbone

            return HalvesBackbone()
        from learning.features.cnn import CnnBackbone
        from learning.features.networks import load_trunk

        trunk = load_trunk(self.name, self.weights)
        if self.preset.compile_from is None:  # only the presets are known to export
            return CnnBackbone(trunk)
        wait = 0 if self.expected >= self.preset.compile_from else self.preset.compile_from
        return CnnBackbone(trunk, self.graphs, wait)
