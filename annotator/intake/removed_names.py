"""The names of removed images, kept so that a table's rows about them are passed over."""

from collections.abc import Iterable, Mapping

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from db.batches import batches
from db.tables import Image, RemovedName


def remember(session: Session, hashes: Mapping[str, str]) -> None:
    """Store each name with its image's hash. A name that was reused stands for the later image."""
    for files in batches(hashes):
        session.connection().execute(delete(RemovedName).where(RemovedName.file.in_(files)))
        rows = [{"file": file, "sha256": hashes[file]} for file in files]
        session.connection().execute(insert(RemovedName), rows)


def load(session: Session) -> Iterable[tuple[str, int | None]]:
    """Each removed name, with its image's id if that has been restored."""
    query = select(RemovedName.file, Image.id).outerjoin(Image, Image.sha256 == RemovedName.sha256)
    return ((file, image_id) for file, image_id in session.execute(query))
