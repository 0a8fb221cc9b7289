"""A limit on how many requests one person may have pending at a route."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class PendingRequests:
    """Counts each person's unanswered requests. Use it only from the event loop."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._by_user_id = Counter[int]()

    def is_full(self, user_id: int) -> bool:
        return self._by_user_id[user_id] >= self.limit

    @contextmanager
    def counting(self, user_id: int) -> Iterator[None]:
        """Count one more request of this person's until the block ends."""
        self._by_user_id[user_id] += 1
        try:
            yield
        finally:
            self._by_user_id[user_id] -= 1
