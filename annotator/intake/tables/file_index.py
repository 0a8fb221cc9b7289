"""Finding the image that a table's `file` cell means."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from posixpath import basename

from sqlalchemy import select

from annotator.intake import removed_names
from annotator.intake.names import file_name
from annotator.intake.tables.messages import BadRowError, quoted, quoted_list
from annotator.project import Project
from db.tables import ImageName


class RemovedImageError(Exception):
    """The cell means an image that was removed."""


class FileIndex:
    """The project's image names below `prefix`, indexed for a table's `file` cells.

    Removed images' names are included, or a row about one could match another of the same name.
    """

    def __init__(self, project: Project, prefix: str) -> None:
        self._prefix = f"{folder}/" if (folder := file_name(prefix)) else ""
        with project.read() as session:
            in_use = session.execute(select(ImageName.file, ImageName.image_id))
            self._ids: dict[str, int | None] = {
                file: image_id
                for file, image_id in chain(removed_names.load(session), in_use)
                if file.startswith(self._prefix)
            }

    def find(self, cell: str) -> tuple[int, str]:
        """The id and stored name of the image that a cell means.

        A name without its folder, or without its extension too, is enough if only one image has it.
        """
        name = file_name(cell)
        if (file := self._prefix + name) in self._ids:
            return self._single_match(name, [file])
        return self._single_match(name, self._by_basename.get(name) or self._by_stem.get(name, []))

    def _single_match(self, name: str, candidates: Sequence[str]) -> tuple[int, str]:
        """The id and name of the one image that all `candidates` belong to, or an error."""
        if not candidates:
            raise BadRowError(
                f"the project has no image {quoted(self._prefix + name)}", self._advice(name)
            )
        image_id, *others = image_ids = {self._ids[file] for file in candidates}
        if others:
            removed = ", removed images included" if None in image_ids else ""
            raise BadRowError(
                f"{quoted(name)} could be any of {quoted_list(candidates, 3)}{removed}",
                "Write the whole name, or give its folder as the --prefix.",
            )
        if image_id is None:
            raise RemovedImageError
        return image_id, candidates[0]

    @cached_property
    def _by_basename(self) -> Mapping[str, list[str]]:
        return self._index_by(basename)

    @cached_property
    def _by_stem(self) -> Mapping[str, list[str]]:
        return self._index_by(lambda file: basename(file).rsplit(".", 1)[0])

    def _index_by(self, key: Callable[[str], str]) -> Mapping[str, list[str]]:
        names = defaultdict(list)
        for file in sorted(self._ids):
            names[key(file)].append(file)
        return names

    def _advice(self, name: str) -> str:
        files = chain(self._by_basename.get(basename(name), []), self._ids)
        if not (example := next(filter(self._ids.get, files), None)):
            return "Add the images first" + (", under the same prefix." if self._prefix else ".")
        return (
            f"Names are paths below the imported folder, like {quoted(example)}. "
            "Correct the name, add the image, give the --prefix that it was added with, "
            "or delete the row."
        )
