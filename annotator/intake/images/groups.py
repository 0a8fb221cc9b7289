"""Reading an image's group from its name."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from posixpath import dirname

from annotator.base.errors import FivefoldError
from annotator.intake.labels.class_folders import ClassFolders
from annotator.intake.names import file_name

Grouping = Callable[[str], str | None]  # from a `file` to its group, if it has one


def by_pattern(typed: str, files: Iterable[str]) -> Grouping:
    """The first capture group, or else the whole match."""
    try:
        pattern = re.compile(unicodedata.normalize("NFC", typed))
    except re.error as error:
        raise FivefoldError(
            f'The group pattern "{typed}" is not a regular expression: {error}. '
            'For example, "^([^/]+)/" makes each top folder a group.'
        ) from None

    def group(file: str) -> str | None:
        match = pattern.search(file)
        return (match[min(pattern.groups, 1)] or None) if match else None

    _require_some(group, files, f'The group pattern "{typed}" matches none of the names')
    return group


def by_folder(prefix: str, classes: ClassFolders | None, files: Iterable[str]) -> Grouping:
    """The path of the image's folder.

    A camera is one group under any prefix and in any class, so neither is part of it.
    """
    start = len(file_name(prefix))

    @lru_cache(maxsize=1024)
    def of_folder(folder: str) -> str | None:
        parts = filter(None, folder[start:].split("/"))
        return "/".join(p for p in parts if not classes or classes.named_by(p) is None) or None

    def group(file: str) -> str | None:
        return of_folder(dirname(file))

    _require_some(group, files, "No sub-folder gives a group to any of the names")
    return group


def _require_some(group: Grouping, files: Iterable[str], complaint: str) -> None:
    """Going on could split groups across the hold-out, which a second import cannot undo."""
    example = ""
    for file in files:
        if group(file):
            return
        example = example or file
    if example:
        raise FivefoldError(
            f'{complaint}, which look like "{example}". Find the groups in another way, or leave '
            "them out. Nothing was imported."
        )
