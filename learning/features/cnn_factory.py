"""The `BackboneFactory` of every CNN from timm."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from learning import array_files
from learning.features.choice import Choice
from learning.features.cnn import CnnBackbone
from learning.features.contract import Backbone
from learning.features.networks import load_trunk
from learning.features.tuned import TunedBackbone


def build(spec: Choice, sample: Iterable[Image.Image]) -> Backbone:
    """Load the pretrained CNN. It learns nothing from the sample."""
    trunk, compile_from = load_trunk(spec.name, spec.weights), spec.preset.compile_from
    if compile_from is None:  # only the presets are known to export
        return CnnBackbone(trunk)
    return CnnBackbone(trunk, spec.graphs, 0 if spec.expected >= compile_from else compile_from)


def restore(spec: Choice, learned: Path) -> Backbone:
    """Load the fine-tuned CNN if one was saved at `learned`, and else the pretrained one."""
    if array_files.exists(learned):
        return TunedBackbone.load(load_trunk(spec.name, spec.weights), learned)
    return build(spec, [])
