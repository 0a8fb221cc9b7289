"""A project: one folder with the database, the images, cached features and trained models."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from annotator.attributes import checked_names, load_attributes
from annotator.errors import FivefoldError
from annotator.settings import Settings, load_settings, store_settings
from db.engine import Database
from db.migrate import NewerSchemaError, upgrade
from db.tables import Attribute

FOLDER_VARIABLE = "FIVEFOLD_PROJECT"
DEFAULT_FOLDER = Path("fivefold-data")
DATABASE_FILE = "fivefold.sqlite"
# SQLite has no queue for writers: those who wait poll, and need a gap long enough to hit.
_GAP_SECONDS = 0.025


class Project:
    def __init__(self, folder: Path) -> None:
        """Use `create` or `open`."""
        self.folder = folder.resolve()
        self.database = Database(self.folder / DATABASE_FILE)
        try:
            upgrade(self.database)
        except NewerSchemaError:
            raise FivefoldError(
                f"The project in {folder} was saved by a newer Fivefold. Upgrade to open it."
            ) from None
        except DatabaseError as error:
            raise FivefoldError(
                f"{folder / DATABASE_FILE} cannot be opened: {error.orig}."
            ) from None

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / DATABASE_FILE).is_file()

    @classmethod
    def create(
        cls, folder: Path, attributes: Sequence[str] | None, settings: Settings | None = None
    ) -> Self:
        """A new project. Without `attributes`, the admin names them in the browser."""
        names = [] if attributes is None else checked_names(attributes)
        if cls.exists(folder):
            raise FivefoldError(f"{folder} already holds a project. Choose another --project.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        project = cls(folder)
        with project.write() as session:
            store_settings(session, settings or Settings())
            session.add_all(Attribute(name=name) for name in names)
        return project

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not cls.exists(folder):
            raise FivefoldError(
                f"There is no project in {folder}. "
                "Create one with `fivefold init`, or name another folder with --project."
            )
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def read(self) -> AbstractContextManager[Session]:
        return self.database.read()

    def write(self) -> AbstractContextManager[Session]:
        return self.database.write()

    @contextmanager
    def write_batch(self) -> Iterator[Session]:
        """One write of many in a row, after which raters who waited get their turn."""
        with self.write() as session:
            yield session
        time.sleep(_GAP_SECONDS)

    def settings(self) -> Settings:
        with self.read() as session:
            return load_settings(session)

    def attributes(self, *, retired_too: bool = False) -> list[Attribute]:
        with self.read() as session:
            return load_attributes(session, retired_too=retired_too)

    def require_attributes(self) -> list[Attribute]:
        if attributes := self.attributes():
            return attributes
        raise FivefoldError("The project has no attributes yet. Name them from the admin's link.")

    def original_path(self, sha256: str, suffix: str) -> Path:
        """A linked image has no file here, so read through `image_files`."""
        return self.folder.joinpath("originals", sha256[:2], f"{sha256}{suffix}")

    def display_path(self, sha256: str) -> Path:
        """The upright JPEG without metadata that raters and the model see."""
        return self.folder.joinpath("display", sha256[:2], f"{sha256}.jpg")

    def features_folder(self, key: str) -> Path:
        return self.folder / "features" / key

    @property
    def models_folder(self) -> Path:
        return self.folder / "models"

    @property
    def uploads_folder(self) -> Path:
        """Where files from the browser wait for the worker."""
        return self.folder / "uploads"

    def lock_path(self, name: str) -> Path:
        return self.folder / "locks" / f"{name}.lock"


def shuffle_key(seed: int, sha256: str) -> int:
    """An image's place in the seeded random order, whatever the order of import."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{sha256}".encode()).digest()[:7])
