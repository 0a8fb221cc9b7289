"""A project: its folder, its database, its settings and its attributes."""

from annotator.project.project import (
    DEFAULT_FOLDER,
    FOLDER_VARIABLE,
    Project,
    shuffle_key,
    stored_path,
)

__all__ = ["DEFAULT_FOLDER", "FOLDER_VARIABLE", "Project", "shuffle_key", "stored_path"]
