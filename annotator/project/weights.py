"""Checking a local file of weights when it is named, which needs no torch."""

import os
from collections.abc import Mapping
from pathlib import Path

from annotator.base.errors import FivefoldError
from annotator.base.paths import expand_home
from annotator.project.project import stored_path
from annotator.project.settings import Settings
from learning.features.backbones.contract import BackboneError
from learning.features.backbones.weight_files import check_takes_weights, tensor_names


def with_checked_weights(
    settings: Settings, changes: Mapping[str, object], project_folder: Path | None = None
) -> Settings:
    """A copy of `settings` with these changes. A new backbone or file has its weights validated."""
    changed = settings.changed(**changes)
    if not changes.keys() & {"backbone", "weights"}:
        return changed
    weights = checked_weights(changed.backbone, changed.weights, project_folder)
    return changed.changed(weights=weights)


def checked_weights(
    backbone: str, file: str | Path | None, project_folder: Path | None = None
) -> str | None:
    """Validate a file of weights, and return its path as the settings hold it.

    A relative path starts in `project_folder`, if that is given. Whether the weights fit the
    backbone shows only when they are loaded.
    """
    if not file:
        return None
    try:
        check_takes_weights(backbone)
    except BackboneError as error:
        raise FivefoldError(str(error)) from error
    expanded = (project_folder or Path()) / expand_home(file)
    if not os.path.isfile(expanded):  # noqa: PTH113 (pathlib's raises for an unreadable folder)
        raise FivefoldError(f"There is no file {file} on the machine that Fivefold runs on.")
    path = expanded.resolve()
    try:
        tensor_names(path)
    except BackboneError as error:
        raise FivefoldError(str(error)) from error
    return str(stored_path(project_folder, path) if project_folder else path)
