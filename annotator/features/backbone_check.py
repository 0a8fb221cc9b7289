"""Validating settings that may name any CNN in timm, as the commands and the API allow.

Looking up such a name imports torch, so the web process must not import this module. The Settings
page offers only known backbones, and calls `weights.with_checked_weights` directly.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from annotator.base.paths import expand_home
from annotator.project.settings import Settings
from annotator.project.weights import with_checked_weights
from learning.features.backbones.registry import BACKBONES


def checked_settings(
    settings: Settings, changes: Mapping[str, object], project_folder: Path | None = None
) -> Settings:
    """A copy of `settings` with these changes, once the backbone and its weights are validated.

    A relative path of weights starts in the working directory.
    """
    if isinstance(weights := changes.get("weights"), str | os.PathLike) and weights:
        changes = {**changes, "weights": str(expand_home(weights).absolute())}
    if (backbone := settings.changed(**changes).backbone) != settings.backbone:
        _check_backbone(backbone)
    return with_checked_weights(settings, changes, project_folder)


def _check_backbone(name: str) -> None:
    """Refuse a name that is neither a preset nor a timm CNN. Downloads nothing."""
    if name in BACKBONES:
        return
    from annotator.features.extractor import user_facing_errors
    from learning.features.backbones.networks import check_name

    with user_facing_errors():
        check_name(name)
