"""What to do about files whose names already belong to other images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annotator.intake.sources import Entry
from annotator.text import counted

EXAMPLES = 3


@dataclass(frozen=True, slots=True)
class Arrival:
    """A file whose bytes have been hashed."""

    entry: Entry
    source: str  # its title
    sha256: str

    @property
    def file(self) -> str:
        return self.entry.file


def without_clashes(
    arrivals: Sequence[Arrival], taken: Mapping[str, str]
) -> tuple[list[Arrival], list[str]]:
    """The files of one source that may come in, and why the others may not.

    `taken` maps names to hashes. A source that mostly disagrees with it is another collection and
    is held back whole: had its few free names come in, the run with a prefix would name those
    images twice. One that mostly agrees was imported before, and only its changed files are
    refused.
    """
    met = [arrival for arrival in arrivals if arrival.file in taken]
    clashing = [arrival.file for arrival in met if taken[arrival.file] != arrival.sha256]
    if 2 * len(clashing) > len(met):
        return [], [
            f"Nothing was imported from {met[0].source}: other images already have "
            f"{len(clashing):,} of its names ({_examples(clashing)}). Add it on its own with a "
            "prefix, such as --prefix batch2."
        ]

    accepted, refused = [], []
    claimed: dict[str, str] = {}  # a source can hold a name twice, as NFC and NFD or in a zip
    for arrival in arrivals:
        owner = taken.get(arrival.file) or claimed.setdefault(arrival.file, arrival.sha256)
        if owner == arrival.sha256:
            accepted.append(arrival)
        else:
            refused.append(arrival.file)
    if not refused:
        return accepted, []
    return accepted, [
        f"{arrivals[0].source} has {counted(len(refused), 'file')} whose name belongs to a "
        f"different image ({_examples(refused)}). Rename such files, or add them on their own "
        "with a prefix, such as --prefix edited."
    ]


def _examples(files: Sequence[str]) -> str:
    shown = ", ".join(f'"{file}"' for file in files[:EXAMPLES])
    return shown + (f" and {len(files) - EXAMPLES:,} more" if len(files) > EXAMPLES else "")
