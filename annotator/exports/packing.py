"""The zip for the browser. It can take an hour, so it is packed first and downloaded later."""

import json
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from sqlalchemy.exc import OperationalError

from annotator.base.errors import FivefoldError
from annotator.crowd.record.audits import acceptance_in_force
from annotator.exports import manifest
from annotator.exports.formats import Format, export
from annotator.jobs.child_process import run_apart
from annotator.project import Project, databases
from annotator.project.locks import Lock, LockHeldError

DOWNLOADS_FOLDER = "downloads"  # in the project. Nothing in it is needed again
ZIP_NAME = f"{Format.HUGGINGFACE}.zip"
WITHDRAWN = (
    "The model's labels have been withdrawn or changed since the zip was packed. Pack it again."
)


@dataclass(frozen=True)
class Packed:
    at: datetime
    megabytes: float
    summary: str
    has_model_labels: bool
    is_withdrawn: bool  # those labels stand by an acceptance that is no longer in force


class Packer:
    """Keeps one zip for a project. Only the server that packs it knows how far it is."""

    def __init__(self, project: Project) -> None:
        self._project, self._starting = project, threading.Lock()
        self.path = _folder(project) / ZIP_NAME
        self.progress: tuple[str, int, int] | None = None  # while it packs
        self.failure = ""

    def start(self, people_only: bool) -> None:
        """Replace the zip in the background, unless that is already under way."""
        with self._starting:
            if self.progress is None:
                self.progress, self.failure = ("Starting", 0, 0), ""
                threading.Thread(target=self._pack, args=[people_only], daemon=True).start()

    def packed(self) -> Packed | None:
        try:
            about = json.loads(manifest.path_beside(self.path).read_bytes())
            file = self.path.stat()
        except FileNotFoundError:
            return None
        at, megabytes = datetime.fromtimestamp(file.st_mtime, UTC), file.st_size / 1e6
        by_model = about["counts"]["model_labelled"] > 0
        with self._project.read() as session:
            in_force = acceptance_in_force(session)
        stands = in_force is not None and in_force == about["provenance"].get("acceptance")
        return Packed(at, megabytes, about["summary"], by_model, by_model and not stands)

    def discard(self) -> None:
        """Unless this server or another is packing it."""
        with suppress(LockHeldError), self._project.lock(Lock.PACKING, wait=0):
            shutil.rmtree(self.path.parent, ignore_errors=True)

    def _pack(self, people_only: bool) -> None:
        work = partial(export, format=Format.HUGGINGFACE, out=self.path, people_only=people_only)
        try:
            with self._project.lock(Lock.PACKING):
                shutil.rmtree(self.path.parent, ignore_errors=True)
                run_apart(self._project, work, self._note)
        except FivefoldError as error:
            self.failure = str(error)
        except OperationalError as error:
            self.failure = databases.failure(error)
        finally:
            self.progress = None

    def _note(self, step: str, done: int, total: int) -> None:
        self.progress = step, done, total


@cache
def packer_of(project: Project) -> Packer:
    return Packer(project)


def delete_zip(project: Project) -> None:
    """From any process that holds `Lock.PACKING`."""
    if _folder(project).exists():
        shutil.rmtree(_folder(project))


def _folder(project: Project) -> Path:
    return project.folder / DOWNLOADS_FOLDER / Format.HUGGINGFACE
