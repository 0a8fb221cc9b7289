"""What to do about files whose names already belong to other images."""

from dataclasses import dataclass, field

from annotator.base.text import abridged, counted

EXAMPLES = 3


@dataclass
class Clashes:
    """Such files of one source."""

    source: str  # its title
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, file: str) -> None:
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(file)

    def are_another_collection(self, names_in_use: int) -> bool:
        """Whether to hold the whole source back, and not just these files.

        Had its few free names come in, the run with a prefix would name those images twice. A
        source that mostly agrees with the project was imported before, and has edited files.
        """
        return 2 * self.count > names_in_use

    @property
    def source_refused(self) -> str:
        return (
            f"Nothing was imported from {self.source}: other images already have "
            f"{self.count:,} of its names ({self._listed}). Add it on its own with a "
            "prefix, such as --prefix batch2."
        )

    @property
    def files_refused(self) -> str:
        return (
            f"{self.source} has {counted(self.count, 'file')} whose name belongs to a "
            f"different image ({self._listed}). Rename such files, add them on their own "
            "with a prefix, such as --prefix edited, or first remove the images that they replace."
        )

    @property
    def _listed(self) -> str:
        return abridged([f'"{file}"' for file in self.examples], self.count)
