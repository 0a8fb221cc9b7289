"""A project that times each step, and the longest write in it, for which a rater would wait."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from annotator.project import Project

HEADER = "| Step | Seconds | CPU seconds | Longest write |\n|---|---|---|---|"


class TimedProject(Project):
    longest_write = 0.0

    @contextmanager
    def write(self):
        with super().write() as session:
            start = time.perf_counter()
            yield session
        self.longest_write = max(self.longest_write, time.perf_counter() - start)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        self.longest_write, wall, cpu = 0.0, time.perf_counter(), time.process_time()
        yield
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {self.longest_write:.2f} |", flush=True)
