"""Imports that the admin starts in the browser and the worker carries out."""

import re
import shutil
import socket
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Self, Unpack

from pydantic import BaseModel
from sqlalchemy import select

from annotator.base import clock, full_disk
from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress
from annotator.base.text import abridged, fold
from annotator.intake.images import add_images, relinking
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from annotator.intake.tables import TableOptions
from annotator.jobs import ledger
from annotator.project import Project, stored_path
from annotator.project.locks import Lock
from db.tables import Job
from db.vocabulary import JobKind, JobState

Content = Literal["images", "ratings", "labels"]

STOPPED = "Stopped. What was added is kept, and importing it again goes on from there."


class ImageOptions(BaseModel):
    """As `add_images` takes them."""

    group_pattern: str = ""
    groups_from_folders: bool = False
    labels_from_folders: bool = False
    link: bool = False
    restore_removed: bool = False
    zip_encoding: str = ""


class Order(BaseModel):
    """Its paths are as `stored_path` gives them, since the worker may be on another machine."""

    content: Content | Literal["links"]
    paths: list[Path]  # for links: none to check them, or the old folder and the new
    prefix: str = ""
    images: ImageOptions = ImageOptions()
    scale: str = ""  # of a table's strengths, as MIN:MAX
    missing: str = ""
    blanks_as_zero: bool = False
    uploads: Path | None = None  # a folder to remove afterwards


class Outcome(NamedTuple):
    """In a job's row: the summary, a line for each note, a blank line, and the problems."""

    summary: str
    notes: list[str]
    problems: list[str]

    def __str__(self) -> str:
        parts = ([self.summary, *self.notes], self.problems)
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    @classmethod
    def of(cls, job: Job) -> Self:
        done, _, problems = job.outcome.partition("\n\n")
        summary, *notes = done.split("\n")
        return cls(summary, notes, problems.splitlines())


def request_folder(
    project: Project, typed: str, prefix: str = "", images: ImageOptions | None = None
) -> None:
    """Import the images at a path on the server."""
    path = _typed_path(typed)
    if not path.exists():
        raise FivefoldError(f'There is nothing at "{typed}" on the machine that runs Fivefold.')
    order = Order(
        content="images",
        paths=[stored_path(project.folder, path)],
        prefix=prefix,
        images=images or ImageOptions(),
    )
    _request(project, order)


def request_uploads(
    project: Project,
    content: Content,
    files: Iterable[tuple[str, bytes]],
    images: ImageOptions | None = None,
    **options: Unpack[TableOptions],
) -> None:
    """Import uploaded files, given as (name, bytes). Of the `options`, images take the prefix."""
    with project.lock(Lock.UPLOADS), full_disk.explained():
        folder = project.uploads_folder / uuid.uuid4().hex  # a name that no user would give
        folder.mkdir(mode=0o700, parents=True)
        try:
            order = Order(
                content=content,
                paths=[stored_path(project.folder, path) for path in _keep(files, folder)],
                images=images or ImageOptions(),
                uploads=stored_path(project.folder, folder),
                **options,
            )
            if not order.paths:
                raise FivefoldError("Choose a file first.")
            _request(project, order)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise


def request_check(project: Project) -> None:
    """Look for the linked originals."""
    _request(project, Order(content="links", paths=[]))


def request_relink(project: Project, old: str, new: str) -> None:
    _request(project, Order(content="links", paths=[_typed_path(old), _typed_path(new)]))


def can_repeat(job: Job) -> bool:
    order = _order(job)
    return order.content == "images" and order.uploads is None


def repeat(project: Project, job: Job) -> None:
    """Import a folder again. Images that were removed since stay removed."""
    order = _order(job)
    order.images.restore_removed = False
    _request(project, order)


def can_stop(job: Job) -> bool:
    """A table comes in whole or not at all."""
    return job.state is JobState.RUNNING and _order(job).content in ("images", "links")


def stop(project: Project, job: Job) -> None:
    """The worker notices before its next batch."""
    with project.write() as session:
        if can_stop(current := session.get_one(Job, job.id)):
            current.state, current.outcome, current.ended_at = JobState.FAILED, STOPPED, clock.now()


def subject(job: Job) -> str:
    """What an import job was given, for a list of them."""
    order = _order(job)
    if order.content == "links":
        return "Linked files"
    return abridged([order.paths[0].name], len(order.paths))


def run(project: Project, job: Job) -> None:
    try:
        _run(project, job)
    finally:
        # One that was cut short is taken up again, and needs its files.
        if (uploads := _order(job).uploads) and _state(project, job) not in ledger.ACTIVE:
            shutil.rmtree(project.folder / uploads, ignore_errors=True)


def _run(project: Project, job: Job) -> None:
    with ledger.running(project, JobKind.IMPORT, queued=job) as run:

        def progress(step: str, done: int, total: int) -> None:
            if _state(project, job) is not JobState.RUNNING:
                raise FivefoldError(STOPPED)
            run.progress(step, done, total)

        order = _order(run.job)
        try:
            outcome = _carry_out(project, order, progress)
            with project.write() as session:
                run.finish(session, _as_uploaded(project, order, str(outcome)))
        except FivefoldError as error:
            raise FivefoldError(_as_uploaded(project, order, str(error))) from error


def _state(project: Project, job: Job) -> JobState | None:
    with project.read() as session:
        return session.scalar(select(Job.state).filter_by(id=job.id))


def _keep(files: Iterable[tuple[str, bytes]], folder: Path) -> Iterator[Path]:
    uses: Counter[str] = Counter()
    for given, data in files:
        name = Path(given).name
        uses[fold(name)] += 1  # a name can repeat, and many disks ignore letter case
        path = folder / str(uses[fold(name)]) / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        yield path


def _request(project: Project, order: Order) -> None:
    ledger.request(project, JobKind.IMPORT, order.model_dump(mode="json"))


def _order(job: Job) -> Order:
    return Order.model_validate(job.arguments)


def _typed_path(typed: str) -> Path:
    if not (path := typed.strip().strip('"')):  # Windows copies a path with quotes around it
        raise FivefoldError("Type the path of a folder first.")
    try:
        found = Path(path).expanduser().resolve()
        found.exists()  # which is where a name that no file can have is refused
    except (OSError, RuntimeError, ValueError):
        raise FivefoldError(
            f'"{typed}" cannot be a path on the machine that runs Fivefold.'
        ) from None
    return found


def _carry_out(project: Project, order: Order, progress: Progress) -> Outcome:
    paths = [project.folder / path for path in order.paths]
    match order.content, paths:
        case "images", [path] if not path.exists():
            raise FivefoldError(
                f"There is nothing at {path} on {socket.gethostname()}, where the worker runs. "
                "Mount it at that path, upload the files, or run `fivefold add-images` beside them."
            )
        case "images", _:
            options = order.images.model_dump()
            images = add_images(project, paths, prefix=order.prefix, progress=progress, **options)
            return Outcome(images.summary, images.notes, images.problems)
        case "links", [old, new]:
            links = relinking.relink(project, old, new, progress)
            return Outcome(links.summary, [], links.problems)
        case "links", _:
            links = relinking.check_originals(project, progress)
            return Outcome(links.summary, [], links.problems)
    add = add_ratings if order.content == "ratings" else add_labels
    options = order.model_dump(include=set(TableOptions.__annotations__))
    table = add(project, paths[0], progress=progress, **options)
    return Outcome(table.summary, table.notes, [])


def _as_uploaded(project: Project, order: Order, text: str) -> str:
    """The admin knows their files by name, and not the folder that those waited in."""
    if order.uploads is None:
        return text
    waiting_place = re.escape(str(project.folder / order.uploads)) + r"[/\\]\d+"
    return re.sub(waiting_place, "the upload", re.sub(waiting_place + r"[/\\]", "", text))
