"""What class folders said at their last import, so that saying it again undoes no correction."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from annotator.crowd.record.history import AttributeHistory
from db.tables import FolderLabel

Said = Mapping[int, bool | None]  # by attribute id; None where an image's folders conflict


def is_news(key: int, now: Said, before: Said, past: AttributeHistory) -> bool:
    """Folders fill in what nobody has spoken on. Beyond that, only moving a file counts."""
    if key in before:
        return now[key] != before[key]
    return not (past.imported or past.reopened)


def load(session: Session, image_ids: Collection[int]) -> Mapping[int, Said]:
    said: defaultdict[int, dict[int, bool | None]] = defaultdict(dict)
    rows = select(FolderLabel.image_id, FolderLabel.attribute_id, FolderLabel.label)
    for image_id, key, label in session.execute(rows.where(FolderLabel.image_id.in_(image_ids))):
        said[image_id][key] = label
    return said


def remember(session: Session, said: Mapping[int, Said]) -> None:
    """By image id."""
    if rows := [
        {"image_id": image_id, "attribute_id": key, "label": label}
        for image_id, labels in said.items()
        for key, label in labels.items()
    ]:
        session.connection().execute(delete(FolderLabel).where(FolderLabel.image_id.in_(said)))
        session.connection().execute(insert(FolderLabel), rows)
