"""Paths that users give where no shell has expanded them: in a notebook or on a page."""

import os
from pathlib import Path

AnyPath = str | os.PathLike[str]


def expand_home(given: AnyPath) -> Path:
    """Expand a leading "~" as a shell does: "~name" stays as it is if there is no such user."""
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib's raises for an unknown user)
