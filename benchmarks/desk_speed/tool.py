"""What a scenario needs from an annotation tool."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from playwright.sync_api import Page

ATTRIBUTES = ("sunny", "cloudy", "foggy", "rainy", "snowy")
RATERS = 5

Tenths = tuple[int, ...]  # one strength per attribute


class StoredRating(NamedTuple):
    rater: int
    image: int
    tenths: Tenths


@dataclass(frozen=True)
class Site:
    """A served project in which every photo wants `RATERS` ratings, and has none yet."""

    enter: Callable[[Page, int], None]  # signs in the rater of that number, and opens the desk
    stored: Callable[[], list[StoredRating]]  # read from the database itself


class Tool(Protocol):
    name: str
    version: str
    script: str  # the file in `pages/` that knows its desk
    submit_key: str

    def site(self) -> AbstractContextManager[Site]: ...
