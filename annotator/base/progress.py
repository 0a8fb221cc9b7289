"""How long work tells its caller how far it is."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, step: str, done: int, total: int, /) -> None:
        """`total` is 0 while it is unknown. Never call this inside a write transaction."""


def unwatched(step: str, done: int, total: int, /) -> None:
    """Progress that nobody is shown."""
