"""Finding the image that a table's `file` cell means."""

from collections import defaultdict
from functools import cached_property

from sqlalchemy import select

from annotator.intake.cells import BadRowError, Row, quoted
from annotator.intake.names import file_name
from annotator.intake.tables import listed
from annotator.project import Project
from db.tables import ImageName


class FileIndex:
    """A project's image names, as a table that is imported under `prefix` sees them."""

    def __init__(self, project: Project, prefix: str) -> None:
        self._prefix = prefix
        self._start = f"{folder}/" if (folder := file_name(prefix)) else ""
        with project.read() as session:
            names = session.execute(select(ImageName.file, ImageName.image_id))
            self._ids = {file: image_id for file, image_id in names if file.startswith(self._start)}

    def find(self, row: Row) -> tuple[int, str]:
        """The image's id and stored name. A bare file name does if only one image has it."""
        file = file_name(row.required("file"), self._prefix)
        if file in self._ids:
            return self._ids[file], file
        candidates = self._by_bare_name.get(file.removeprefix(self._start), [])
        if not candidates:
            raise BadRowError(f"the project has no image {quoted(file)}", self._advice(file))
        if len({self._ids[name] for name in candidates}) > 1:
            raise BadRowError(
                f"{quoted(row.required('file'))} could be any of {listed(candidates, 3)}",
                "Write the folder too.",
            )
        return self._ids[candidates[0]], candidates[0]

    @cached_property
    def _by_bare_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for file in sorted(self._ids):
            names[_bare(file)].append(file)
        return names

    def _advice(self, file: str) -> str:
        if not self._ids:
            return "Add the images first" + (", under the same prefix." if self._prefix else ".")
        example = self._by_bare_name.get(_bare(file), [next(iter(self._ids))])[0]
        return (
            f"Names are paths below the imported folder, like {quoted(example)}. "
            "Correct the name, add the image, give the --prefix that it was added with, "
            "or delete the row."
        )


def _bare(file: str) -> str:
    return file.rpartition("/")[2]
