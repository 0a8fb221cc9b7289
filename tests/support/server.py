"""A real Fivefold server in a process of its own."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from annotator.crowd.desk import onboarding
from annotator.crowd.people import accounts
from annotator.project import Project

FIVEFOLD = [sys.executable, "-m", "annotator"]
WITHOUT_WORKER = (*FIVEFOLD, "serve", "--no-worker", "--port")


def eventually(condition, seconds=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def worker_alone(folder, log):
    """`fivefold worker`, with its output in the file `log`."""
    with log.open("w") as file:
        process = psutil.Popen([*FIVEFOLD, "worker", "--project", folder], stdout=file, stderr=file)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


class Server:
    def __init__(self, folder, command=(*FIVEFOLD, "serve", "--port"), cwd=None):
        """`command` ends in the option that takes the port."""
        self.folder, self.port, self.cwd = folder, free_port(), cwd
        self.command = [*command, str(self.port)]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder.with_name(f"{folder.name}-{self.port}.log")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                self.command,
                env=os.environ | {"FIVEFOLD_PROJECT": str(self.folder)},
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            eventually(self._answers)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()

    def output(self):
        return self.log.read_text()

    def printed_link(self):
        return re.search(r"http\S+/join/\S+", self.output())[0]

    def link(self, name, admin=False):
        """For someone who has been here before, and so is not shown the guide."""
        with Project.open(self.folder) as project:
            invitation = accounts.invite(project, name, admin=admin)
            onboarding.welcome(project, invitation.user)
        return invitation.link

    def _answers(self):
        assert self.process.poll() is None, self.output()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/_stcore/health", timeout=30).is_success
