"""The project that this process serves."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from annotator.project import DEFAULT_FOLDER, FOLDER_VARIABLE, Project
from annotator.project.databases import URL_VARIABLE, ProjectExistsError


@cache
def served_project() -> Project:
    folder = Path(os.environ.get(FOLDER_VARIABLE) or DEFAULT_FOLDER)
    with suppress(ProjectExistsError):
        return Project.create(folder, None, database_url=os.environ.get(URL_VARIABLE))
    return Project.open(folder)


@cache
def cookie_name() -> str:
    """Cookies ignore ports, so two projects on one machine need different names."""
    return f"fivefold-{served_project().settings().project_id}"
