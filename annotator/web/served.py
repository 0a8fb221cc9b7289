"""The project that this process serves."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from annotator.project import DEFAULT_FOLDER, FOLDER_VARIABLE, Project
from annotator.project.databases import URL_VARIABLE, ProjectExistsError


@cache
def served_project() -> Project:
    """Open the project that the environment names, or create it on a first run."""
    folder = Path(os.environ.get(FOLDER_VARIABLE) or DEFAULT_FOLDER)
    with suppress(ProjectExistsError):
        return Project.create(folder, None, database_url=os.environ.get(URL_VARIABLE))
    return Project.open(folder)


@cache
def cookie_name() -> str:
    """The name of this project's cookie. Cookies ignore ports, so each project has its own."""
    return f"fivefold-{served_project().settings().project_id}"
