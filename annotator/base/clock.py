"""The one source of the time, so that tests can let days pass."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
