"""Fivefold, as `fivefold serve` runs it."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp

from playwright.sync_api import Page
from sqlalchemy import select

from annotator.features.extractor import Extractor
from annotator.intake.images import add_images
from annotator.project import Project
from annotator.project.settings import Settings
from benchmarks.desk_speed.tool import ATTRIBUTES, RATERS, Site, StoredRating
from db.tables import Rating, Strength, User
from tests.support.server import Server

# The look-ahead limit would stop a lone rater in a long run.
SETTINGS = Settings(backbone="fast", raters=RATERS, rounds_ahead=20)


class Fivefold:
    name = "Fivefold"
    script = "fivefold.js"
    submit_key = "Enter"

    def __init__(self, scratch: Path, photos: Sequence[Path]) -> None:
        self.version = version("fivefold")
        self._scratch, self._template = scratch, scratch / "fivefold"
        with Project.create(self._template, ATTRIBUTES, SETTINGS) as project:
            add_images(project, photos)
            Extractor(project).fill()  # which leaves the server's worker idle

    @contextmanager
    def site(self) -> Iterator[Site]:
        folder = shutil.copytree(self._template, Path(mkdtemp(dir=self._scratch), "project"))
        with Server(folder) as server:
            yield Site(partial(_enter, server), partial(_stored, folder))


def _enter(server: Server, page: Page, rater: int) -> None:
    page.goto(server.link(f"rater {rater}"))


def _stored(folder: Path) -> list[StoredRating]:
    query = (
        select(Rating.id, User.name, Rating.image_id, Strength.millionths)
        .join(User, User.id == Rating.user_id)
        .join(Strength, Strength.rating_id == Rating.id)
        .order_by(Strength.attribute_id)
    )
    tenths = defaultdict(list)
    with Project.open(folder) as project, project.read() as session:
        for rating, name, image, millionths in session.execute(query):
            tenths[rating, int(name.removeprefix("rater ")), image].append(millionths // 100_000)
    return [StoredRating(rater, image, tuple(given)) for (_, rater, image), given in tenths.items()]
