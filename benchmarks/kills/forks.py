"""Real Fivefold processes that start in milliseconds, as forks of one that has imported it all."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

import psutil

PATIENCE_SECONDS = 180

T = TypeVar("T")


def wait_for(
    condition: Callable[[], T | None],
    what: str,
    every: float = 0.02,
    patience: float = PATIENCE_SECONDS,
) -> T:
    """Poll `condition` until it gives a true value, and return that."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited in vain for {what}.")
        time.sleep(every)
    return value


class Command:
    """One run of `fivefold`, and the processes that it starts."""

    def __init__(self, forks: Path, arguments: list[str], temporary: Path) -> None:
        self._forks, self._lines = forks, list[str]()
        self._launcher = subprocess.Popen(
            [forks / "python", "-m", "annotator", *arguments],
            cwd=temporary,
            env=os.environ | {"TMPDIR": str(temporary)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def output(self) -> str:
        return "".join(self._lines)

    @property
    def status(self) -> int | None:
        return self._launcher.poll()

    def process(self) -> psutil.Process | None:
        """The command's process, or None before its start and after its end."""
        return self._fork_of(self._launcher.pid)

    def child(self, module: str) -> psutil.Process | None:
        """The child process that runs `module`, while there is one."""
        with suppress(psutil.NoSuchProcess):
            for launcher in process.children() if (process := self.process()) else ():
                if module in launcher.cmdline():
                    return self._fork_of(launcher.pid)
        return None

    def wait(self) -> int:
        """Wait for it and its children, which share its output, and return its exit status."""
        self._reader.join(PATIENCE_SECONDS)
        if self._reader.is_alive():
            raise TimeoutError(f"Something still runs, after this output:\n{self.output}")
        return self._launcher.wait()

    def stop(self) -> None:
        self._launcher.kill()
        self.wait()

    def _read(self) -> None:
        assert self._launcher.stdout
        with self._launcher.stdout as lines:
            for line in lines:
                self._lines.append(line)

    def _fork_of(self, launcher: int) -> psutil.Process | None:
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            return psutil.Process(int((self._forks / str(launcher)).readlink().name))
        return None


@contextmanager
def fork_server() -> Iterator[Path]:
    """Run the fork server, and yield its folder: the `forks` that a `Command` takes."""
    with tempfile.TemporaryDirectory() as folder:
        launcher = Path(__file__).with_name("launcher.py")
        launch = shlex.join([sys.executable, "-IS", str(launcher), f"{folder}/socket"])
        python = Path(folder, "python")
        python.write_text(f'#!/bin/sh\nexec {launch} "$@"\n')
        python.chmod(0o700)
        with subprocess.Popen(
            [sys.executable, "-m", "benchmarks.kills.fork_server", folder],
            cwd=launcher.parents[2],
            # Threads do not survive a fork, so the libraries must start none.
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,  # a pipe, as Python will take a fork's streams to be
            text=True,
        ) as server:
            assert server.stdout
            said = "".join(takewhile(lambda line: line != "Ready\n", server.stdout))
            if not Path(folder, "pid").exists():
                raise RuntimeError(f"The fork server did not start:\n{said}")
            yield Path(folder)
