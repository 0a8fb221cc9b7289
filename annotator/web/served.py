"""The project that this process serves."""

import os
from functools import cache
from pathlib import Path

from annotator.project import DEFAULT_FOLDER, FOLDER_VARIABLE, Project


@cache
def served_project() -> Project:
    folder = Path(os.environ.get(FOLDER_VARIABLE) or DEFAULT_FOLDER)
    return Project.open(folder) if Project.exists(folder) else Project.create(folder, None)


@cache
def cookie_name() -> str:
    """Cookies ignore ports, so two projects on one machine need different names."""
    return f"fivefold-{served_project().settings().project_id}"
