"""The `BackboneFactory` of every CNN from timm."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from learning.features.backbones.cnn import CnnBackbone
from learning.features.backbones.contract import Backbone
from learning.features.backbones.networks import load_trunk
from learning.features.backbones.spec import BackboneSpec
from learning.features.backbones.tuned import TunedBackbone
from learning.storage import array_files


def build(spec: BackboneSpec, sample: Iterable[Image.Image]) -> Backbone:
    """Load the pretrained CNN. It learns nothing from the sample."""
    trunk, compile_from = load_trunk(spec.name, spec.weights), spec.preset.compile_from
    if compile_from is None:  # only the presets are known to export
        return CnnBackbone(trunk)
    return CnnBackbone(trunk, spec.graphs, 0 if spec.expected >= compile_from else compile_from)


def restore(spec: BackboneSpec, learned: Path) -> Backbone:
    """Load the fine-tuned CNN if one was saved at `learned`, and else the pretrained one."""
    if array_files.exists(learned):
        return TunedBackbone.load(load_trunk(spec.name, spec.weights), learned)
    return build(spec, [])
