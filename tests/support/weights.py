"""Pretrained CNNs for the GPU tests, on a machine that may have no network."""

import os
from contextlib import suppress
from pathlib import Path

from learning.features.backbones import image_tower
from learning.features.backbones.contract import BackboneError
from learning.features.backbones.networks import load_trunk
from learning.features.backbones.registry import preset_of
from learning.features.backbones.weight_files import tensor_names

FILES_VARIABLE = "FIVEFOLD_TEST_WEIGHTS"  # files of weights, listed as PATH lists folders


def pretrained(name):
    """With the first of those files that fits the preset, or else with its published weights."""
    preset = preset_of(name)
    for file in map(Path, filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep))):
        with suppress(BackboneError):
            if not preset.siglip:
                return load_trunk(name, file)
            if f"{image_tower.PREFIX}pos_embed" in tensor_names(file):
                trunk = pretrained(preset.network)
                trunk.use_image_tower(file)
                return trunk
    return load_trunk(name)
