"""What the application asks of a database: two kinds of transaction, and locks."""

import threading
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Self

from sqlalchemy import Engine
from sqlalchemy.orm import Session

BUSY_SECONDS = 120  # that a writer waits for another process's


class UnusableDatabaseError(Exception):
    """Says why, in sentences that users can be shown."""


class LockHeldError(Exception):
    """Someone else has the lock."""


class Database(ABC):
    def __init__(self, engine: Engine, name: str) -> None:
        self.engine = engine
        self.name = name  # for messages, so without any password
        # The writers of one process queue here, and only the first waits for the database.
        self._turn = threading.Lock()

    @abstractmethod
    def read(self) -> AbstractContextManager[Session]:
        """One snapshot, which neither waits for a writer nor holds one up."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Session]:
        """The only writer in any process: all of it is committed, or none. Do not nest."""

    @abstractmethod
    def lock(self, name: str, wait: float | None = None) -> AbstractContextManager[None]:
        """Shut out other threads and processes, until the block or its process ends.

        Raises `LockHeldError` after `wait` seconds. Take it outside any transaction.
        """

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
