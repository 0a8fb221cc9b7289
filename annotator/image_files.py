"""Reaching an image's files."""

from PIL import Image as Picture

from annotator.project import Project


def read_original(project: Project, sha256: str, suffix: str) -> bytes:
    """The bytes that were imported. Raises `OSError` if they are not to be had."""
    return project.original_path(sha256, suffix).read_bytes()


def open_display(project: Project, sha256: str) -> Picture.Image:
    """The upright picture that the model sees. Raises `OSError` if it is not to be had."""
    return Picture.open(project.display_path(sha256))
