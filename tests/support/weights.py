"""Pretrained CNNs for the GPU tests, on a machine that may have no network."""

import os
from contextlib import suppress
from pathlib import Path

from learning.features.backbones.contract import BackboneError
from learning.features.backbones.networks import load_trunk

FILES_VARIABLE = "FIVEFOLD_TEST_WEIGHTS"  # files of weights, listed as PATH lists folders


def pretrained(name):
    """With the first of those files that fits the preset, or else with its published weights."""
    for file in filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep)):
        with suppress(BackboneError):
            return load_trunk(name, Path(file))
    return load_trunk(name)
