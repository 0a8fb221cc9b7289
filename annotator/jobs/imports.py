"""Imports that the admin starts in the browser and the worker carries out."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from annotator.errors import FivefoldError
from annotator.intake.images import add_images
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from annotator.jobs import ledger
from annotator.progress import Progress
from annotator.project import Project
from db.tables import Job
from db.vocabulary import JobKind

Content = Literal["images", "ratings", "labels"]


class Order(BaseModel):
    content: Content
    paths: list[Path]
    prefix: str = ""
    group_pattern: str | None = None
    scale: str = ""  # of a table's strengths, as MIN:MAX
    uploads: Path | None = None  # a folder to remove afterwards


def request_folder(project: Project, typed: str, prefix: str, group_pattern: str) -> None:
    """Import the images at a path on the server."""
    typed = typed.strip().strip('"')  # Windows copies a path with quotes around it
    path = Path(typed).expanduser().resolve()
    if not typed or not path.exists():
        raise FivefoldError(f'There is nothing at "{typed}" on the machine that runs Fivefold.')
    order = Order(
        content="images", paths=[path], prefix=prefix, group_pattern=group_pattern or None
    )
    ledger.request(project, JobKind.IMPORT, order.model_dump(mode="json"))


def request_uploads(
    project: Project,
    content: Content,
    files: Iterable[tuple[str, bytes]],
    prefix: str = "",
    group_pattern: str = "",
    scale: str = "",
) -> None:
    """Import uploaded files, given as (name, bytes)."""
    project.uploads_folder.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=project.uploads_folder))
    order = Order(
        content=content,
        paths=[],
        prefix=prefix,
        group_pattern=group_pattern or None,
        scale=scale,
        uploads=folder,
    )
    for number, (name, data) in enumerate(files):
        path = folder / str(number) / Path(name).name  # a folder each, as names can repeat
        path.parent.mkdir()
        path.write_bytes(data)
        order.paths.append(path)
    if not order.paths:
        folder.rmdir()
        raise FivefoldError("Choose a file first.")
    ledger.request(project, JobKind.IMPORT, order.model_dump(mode="json"))


def subject(job: Job) -> str:
    """What an import job was given, for a list of them."""
    first, *others = Order.model_validate(job.arguments).paths
    return f"{first.name} and {len(others):,} more" if others else first.name


def run(project: Project, job: Job) -> None:
    with ledger.running(project, JobKind.IMPORT, queued=job) as run:
        order = Order.model_validate(run.job.arguments)
        try:
            lines = _carry_out(project, order, run.progress)
            with project.write() as session:
                run.finish(session, "\n".join(lines))
        except FivefoldError as error:
            raise FivefoldError(_as_uploaded(order, str(error))) from error
        finally:
            if order.uploads:
                shutil.rmtree(order.uploads, ignore_errors=True)


def _carry_out(project: Project, order: Order, progress: Progress) -> list[str]:
    """The summary, then whatever needs the admin's eye."""
    if order.content == "images":
        images = add_images(
            project,
            order.paths,
            prefix=order.prefix,
            group_pattern=order.group_pattern,
            progress=progress,
        )
        return [images.summary, *(_as_uploaded(order, text) for text in images.problems)]
    add = add_ratings if order.content == "ratings" else add_labels
    table = add(project, order.paths[0], prefix=order.prefix, scale=order.scale, progress=progress)
    return [table.summary, *table.notes]


def _as_uploaded(order: Order, text: str) -> str:
    """The admin knows their files by name, and not the folder that those waited in."""
    if order.uploads is None:
        return text
    waiting_place = re.escape(str(order.uploads)) + r"[/\\]\d+"
    return re.sub(waiting_place, "the upload", re.sub(waiting_place + r"[/\\]", "", text))
