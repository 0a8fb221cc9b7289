"""Threads that wait for the disk side by side, which a mounted bucket needs above all."""

import math
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from db.batches import batches

THREADS = 8

T = TypeVar("T")
R = TypeVar("R")


class DiskThreads(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(THREADS)

    def each(self, work: Callable[[T], R], items: Collection[T]) -> list[R]:
        """In order. A thread takes a share, as a task per file costs more than a small read."""
        shares = batches(items, math.ceil(len(items) / THREADS))
        done = self.map(lambda share: [work(item) for item in share], shares)
        return [result for share in done for result in share]
