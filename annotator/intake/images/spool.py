"""Long lists that wait in a temporary file, as a million entries would fill the memory."""

import os
import pickle
from collections.abc import Iterator
from typing import IO, Generic, TypeVar

PAGE = 1000

T = TypeVar("T")


class Spool(Generic[T]):
    """An append-only list, paged out to a file. Several can share a file, within one thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._length = file, 0
        self._offsets: list[int] = []
        self._page: list[T] = []

    def append(self, item: T) -> None:
        self._page.append(item)
        self._length += 1
        if len(self._page) == PAGE:
            self.flush()

    def flush(self) -> None:
        if self._page:
            self._offsets.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(self._page, self._file)
            self._page = []

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield from pickle.load(self._file)
        yield from self._page
