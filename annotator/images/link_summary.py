"""How many originals are linked, and which of them are lost."""

from dataclasses import dataclass

from annotator.images.linked import LostOriginal, count_links, list_lost
from annotator.project import Project


@dataclass(frozen=True)
class LinkSummary:
    """The counts of a project's linked originals, and the first of the lost ones."""

    linked: int
    lost: int
    first_lost: list[LostOriginal]


def summarise_links(project: Project, limit: int = 0) -> LinkSummary:
    """Count the linked and the lost originals, and list up to `limit` of the lost."""
    with project.read() as session:
        return LinkSummary(*count_links(session), list_lost(session, None, limit))
