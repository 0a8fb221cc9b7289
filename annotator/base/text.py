"""Cleaning and comparing typed names, and wording counts and lists."""

import unicodedata
from collections.abc import Sequence

from annotator.base.errors import FivefoldError

MAX_NAME_LENGTH = 80


def clean_name(typed: str, of: str) -> str:
    """Validate the name of a person or an attribute, and return it as it is stored.

    `of` says whose name it is in an error, such as "an attribute".
    """
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not name:
        raise FivefoldError(f"The name of {of} cannot be empty.")
    if len(name) > MAX_NAME_LENGTH:
        raise FivefoldError(f"The name of {of} can have {MAX_NAME_LENGTH} characters at most.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise FivefoldError(f"The name of {of} cannot hold control characters: {name!r}.")
    return name


def fold(name: str) -> str:
    """The form in which names are compared: "Light_Rain" and " light rain" fold alike."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun: "1 image", "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def abridged(shown: Sequence[str], total: int, separator: str = ", ") -> str:
    """The start of a list of `total` things: "a, b and 3 more"."""
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return separator.join(shown) + more
