"""Caps on a process's memory and CPU time. Unlike a stopwatch, they hold on a busy machine."""

import math
import sys
from contextlib import contextmanager

import psutil
import pytest

needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="caps another process by prlimit")


@contextmanager
def capped(process, megabytes, seconds):
    """It may take so much more than it has: then allocations fail, or it is killed."""
    used = process.cpu_times()
    caps = {
        psutil.RLIMIT_DATA: process.memory_info().data + megabytes * 10**6,
        psutil.RLIMIT_CPU: math.ceil(used.user + used.system) + seconds,
    }
    before = {kind: process.rlimit(kind) for kind in caps}
    for kind, cap in caps.items():
        process.rlimit(kind, (cap, before[kind][1]))
    try:
        yield
    finally:
        if process.is_running():
            for kind, limits in before.items():
                process.rlimit(kind, limits)
