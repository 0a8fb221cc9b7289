"""Disks that can be filled, and emptied again, under running processes."""

import subprocess
from contextlib import suppress

import psutil

CAUSES = "disk is full|No space left on device|File too large"


class SmallDisk:
    """A real one, mounted on a folder. That takes privileges, or raises `PermissionError`."""

    def __init__(self, folder):
        self._folder, self._ballast = folder, folder / "ballast"
        mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            raise PermissionError

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", self._folder], check=True)

    def fill(self, leaving=0):
        with self._ballast.open("wb", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(2**20))
            file.truncate(file.tell() - leaving)

    def make_room(self):
        self._ballast.unlink()


class Quota:
    """For anyone: no file may grow, in one process, its children and those that it starts later."""

    def __init__(self, pid):
        self._process = psutil.Process(pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.make_room()

    def fill(self, leaving=0):
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (leaving, psutil.RLIM_INFINITY))

    def make_room(self):
        self.fill(leaving=psutil.RLIM_INFINITY)
