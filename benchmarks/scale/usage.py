"""What a running process has used so far. Linux only."""

import re
from pathlib import Path

import psutil


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def peak_megabytes(process: psutil.Process) -> float:
    """Of resident memory."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
