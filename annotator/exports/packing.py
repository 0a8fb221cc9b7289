"""The job that packs the Hugging Face export as a zip, which the admin downloads afterwards."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from annotator.base.progress import Progress
from annotator.crowd.record.audits import acceptance_in_force
from annotator.exports import manifest
from annotator.exports.exporter import Format, export
from annotator.jobs import child_process
from annotator.project import Project
from annotator.project.locks import Lock, LockHeldError
from db.vocabulary import JobKind

DOWNLOADS_FOLDER = "downloads"  # in the project. Nothing in it is needed again
ZIP_NAME = f"{Format.HUGGINGFACE}.zip"
WITHDRAWN_NOTICE = (
    "The model's labels have been withdrawn or changed since the zip was packed. Pack it again."
)


@dataclass(frozen=True)
class PackedZip:
    """What is known of the zip that waits to be downloaded."""

    at: datetime
    megabytes: float
    summary: str
    has_model_labels: bool
    is_withdrawn: bool  # the acceptance of those labels is no longer in force


def zip_path(project: Project) -> Path:
    """Where the project's one zip is kept."""
    return project.folder / DOWNLOADS_FOLDER / Format.HUGGINGFACE / ZIP_NAME


def start(project: Project, people_only: bool) -> None:
    """Start the job that replaces the zip, unless that is already running."""
    child_process.start_job(project, JobKind.PACKING, partial(_pack, people_only=people_only))


def packed_zip(project: Project) -> PackedZip | None:
    """Describe the project's zip, or return None if there is none."""
    try:
        about = json.loads(manifest.path_beside(zip_path(project)).read_bytes())
        file = zip_path(project).stat()
    except FileNotFoundError:
        return None
    at, megabytes = datetime.fromtimestamp(file.st_mtime, UTC), file.st_size / 1e6
    by_model = about["counts"]["model_labelled"] > 0
    with project.read() as session:
        in_force = acceptance_in_force(session)
    is_current = in_force is not None and in_force == about["provenance"].get("acceptance")
    return PackedZip(at, megabytes, about["summary"], by_model, by_model and not is_current)


def discard(project: Project) -> None:
    """Delete the zip, unless it is being packed."""
    with suppress(LockHeldError, OSError), project.lock(Lock.PACKING, wait=0):
        delete_zip(project)


def delete_zip(project: Project) -> None:
    """Delete the zip. The caller holds `Lock.PACKING`."""
    if zip_path(project).parent.exists():
        shutil.rmtree(zip_path(project).parent)


def _pack(project: Project, people_only: bool, progress: Progress) -> None:
    with project.lock(Lock.PACKING):
        with suppress(OSError):  # on Windows, while it is being downloaded
            delete_zip(project)
        out = zip_path(project)
        export(project, Format.HUGGINGFACE, out, people_only=people_only, progress=progress)
