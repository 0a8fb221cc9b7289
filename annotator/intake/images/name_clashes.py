"""Counting and reporting the files whose names already belong to other images."""

from annotator.base.text import counted
from annotator.intake.images.report import FileExamples


class NameClashes:
    """The files of one source whose names belong to other images of the project."""

    def __init__(self, source_title: str) -> None:
        self._title = source_title
        self.files = FileExamples(limit=3)

    def refuse_whole_source(self, names_in_use: int) -> bool:
        """Whether most of the source's names that are in use clash, so none of it may come in.

        If its few free names came in, a second run with a prefix would name those images twice. A
        source that mostly agrees with the project was imported before, and has edited files.
        """
        return 2 * self.files.count > names_in_use

    @property
    def source_problem(self) -> str:
        """The report's line when the whole source is refused."""
        return (
            f"Nothing was imported from {self._title}: other images already have "
            f"{self.files.count:,} of its names ({self.files}). Add it on its own with a "
            "prefix, such as --prefix batch2."
        )

    @property
    def files_problem(self) -> str:
        """The report's line when only the clashing files are refused."""
        return (
            f"{self._title} has {counted(self.files.count, 'file')} whose name belongs to a "
            f"different image ({self.files}). Rename such files, add them on their own "
            "with a prefix, such as --prefix edited, or first remove the images that they replace."
        )
