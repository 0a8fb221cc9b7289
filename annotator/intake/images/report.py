"""The report on an import of images."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from annotator.base.text import abridged, counted

MAX_PROBLEMS = 1000
_CUT_SHORT = f"There are more problems than these {MAX_PROBLEMS:,}. Import again to see the next."


@dataclass
class FileExamples:
    """A count of files, with the names of the first."""

    limit: int = 50  # of the names that are kept
    count: int = 0
    names: list[str] = field(default_factory=list)

    def add(self, file: str) -> None:
        self.count += 1
        if len(self.names) < self.limit:
            self.names.append(f'"{file}"')

    def __str__(self) -> str:
        return abridged(self.names, self.count)


@dataclass
class ImageReport:
    """What an import of images added, passed over and refused."""

    added: int = 0  # new images
    aliases: int = 0  # new names for bytes that the project has
    known: int = 0  # files that brought no new image or name
    copied_in: int = 0  # images that were linked until now
    removed: int = 0  # files of images that were removed, and stay so
    refused: int = 0  # files left out; one problem can speak for many
    ungrouped: int = 0  # names that give no group
    notes: list[str] = field(default_factory=list)  # what else was done
    problems: list[str] = field(default_factory=list)  # what needs mending

    def add_problems(self, problems: Iterable[str]) -> None:
        """Add problems, keeping the first `MAX_PROBLEMS`."""
        self.problems += problems
        if len(self.problems) > MAX_PROBLEMS:
            self.problems[MAX_PROBLEMS:] = [_CUT_SHORT]

    @property
    def summary(self) -> str:
        added = f"Added {counted(self.added, 'image')}"
        if self.aliases:
            added += f" and {counted(self.aliases, 'more name')} for identical files"
        if self.copied_in:
            added += f". Copied in {counted(self.copied_in, 'image')} that had only been linked"
        counts = [
            (self.known, "already in the project"),
            (self.removed, "passed over as removed earlier"),
            (self.refused, "not imported"),
            (self.ungrouped, "without a group"),
        ]
        rest = ", ".join(f"{counted(count, 'file')} {what}" for count, what in counts if count)
        return f"{added}. {rest}." if rest else f"{added}."
