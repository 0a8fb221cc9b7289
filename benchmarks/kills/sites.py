"""A small project with a model, and copies of it to serve, to rate in and to break."""

import shutil
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import httpx
import psutil
from sqlalchemy import select

from annotator.crowd.people import accounts
from annotator.intake.images import add_images
from annotator.intake.labels import add_folder_labels
from annotator.project import Project
from annotator.project.settings import Settings
from benchmarks.kills.forks import Command, wait_for
from benchmarks.kills.raters import AnswerJson, HttpRater, signed_in_client
from db.tables import Job
from db.vocabulary import JobKind, JobState
from tests.support.pictures import write_pictures
from tests.support.server import free_port

IMAGES, LABELLED, NAMES_EACH, RATERS = 72, 48, 4, 5
WORKER = "annotator.worker.loop"
REPEAT_SECONDS = 0.05


@dataclass(frozen=True)
class Template:
    """A project with a model, an open round and invited people, built once for all runs."""

    forks: Path
    folder: Path  # the project is in it, beside whatever scenarios need
    people: list[tuple[str, str]]  # each one's link and pseudonym. The admin is last

    @classmethod
    def build(cls, forks: Path, folder: Path) -> Self:
        photos = folder / "photos"
        write_pictures(photos, IMAGES)
        settings = Settings(backbone="fast", round_size=IMAGES - LABELLED, fine_tune="never")
        with Project.create(folder / "project", ["odd", "low"], settings) as project:
            for copy in range(NAMES_EACH):  # which gives an export more to write
                add_images(project, [photos], prefix=f"copy{copy}" if copy else "")
            labels = {n: {1: n % 2 == 1, 2: n < LABELLED / 3} for n in range(1, LABELLED + 1)}
            add_folder_labels(project, [(f"{n}.jpg", given) for n, given in labels.items()])
            invited = [accounts.invite(project, f"rater {n}") for n in range(RATERS)]
            invited.append(accounts.invite(project, "admin", admin=True))
        retrain = Command(forks, ["retrain", "--project", str(project.folder)], folder)
        if retrain.wait():
            raise RuntimeError(retrain.output)
        return cls(forks, folder, [(urlsplit(it.link).path, it.user.pseudonym) for it in invited])


class KillSite:
    """A copy of the template to run real processes in, with temporary and export folders."""

    def __init__(self, template: Template, folder: Path) -> None:
        self.template, self.port = template, free_port()
        self.folder = shutil.copytree(template.folder / "project", folder / "project")
        self.temporary, self.exports = folder / "temporary", folder / "exports"
        self.temporary.mkdir()
        self.exports.mkdir()
        self.commands: list[Command] = []
        self.raters: list[HttpRater] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def open(self) -> Project:
        return Project.open(self.folder)

    def start(self, *arguments: object) -> Command:
        words = [*map(str, arguments), "--project", str(self.folder)]
        self.commands.append(Command(self.template.forks, words, self.temporary))
        self._cleanup.callback(self.commands[-1].stop)
        return self.commands[-1]

    def run(self, *arguments: object) -> Command:
        command = self.start(*arguments)
        command.wait()
        return command

    def serve(self, port: int | None = None, *, wait: bool = True) -> Command:
        self.port = port or self.port
        self.server = self.start("serve", "--port", self.port)
        if wait:
            wait_for(self.is_listening, "the server")
        return self.server

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def is_listening(self) -> bool:
        """Once it takes connections, requests wait for it."""
        if self.server.status is not None:
            raise RuntimeError(f"The server stopped:\n{self.server.output}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def worker(self) -> psutil.Process:
        return wait_for(lambda: self.server.child(WORKER), "a worker")

    def rater(self) -> HttpRater:
        """The next of the template's raters, at the latest server."""
        number = len(self.raters)
        self.raters.append(HttpRater(self.url, *self.template.people[number], seed=number))
        self._cleanup.callback(self.raters[-1].client.close)
        return self.raters[-1]

    def admin(self) -> httpx.Client:
        client = signed_in_client(self.url, self.template.people[-1][0])
        self._cleanup.callback(client.close)
        return client

    @property
    def acknowledged(self) -> list[AnswerJson]:
        return [answer for rater in self.raters for answer in list(rater.acknowledged)]

    @contextmanager
    def somebody_rating(self) -> Iterator[None]:
        rater, leaving = self.rater(), threading.Event()
        rater.rate(2)

        def keep_rating() -> None:
            while not leaving.is_set():
                rater.repeat(REPEAT_SECONDS)

        with ThreadPoolExecutor(1) as thread:
            rating = thread.submit(keep_rating)
            try:
                yield
            finally:
                leaving.set()
            rating.result()

    def job(self, kind: JobKind, number: int, *states: JobState) -> Job:
        """Wait until a job is in one of these states, only ever reading. The first is number 1."""
        listing = select(Job).where(Job.kind == kind).order_by(Job.id).offset(number - 1).limit(1)
        with self.open() as project:

            def found() -> Job | None:
                with project.read() as session:
                    job = session.scalar(listing)
                return job if job and job.state in states else None

            return wait_for(found, f"{kind} {number} to be {' or '.join(states)}")
