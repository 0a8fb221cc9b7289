"""The callback through which long work reports its progress."""

from typing import Protocol


class Progress(Protocol):
    """A callback that is told the current step, and how much of it is done."""

    def __call__(self, step: str, done: int, total: int, /) -> None:
        """`total` is 0 while it is unknown. Never call this inside a write transaction."""


def no_progress(step: str, done: int, total: int, /) -> None:
    """The default `Progress`, which ignores every report."""
