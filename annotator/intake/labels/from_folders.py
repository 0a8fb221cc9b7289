"""Importing the labels that class folders give."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from operator import attrgetter

from sqlalchemy import select

from annotator.base.errors import FivefoldError
from annotator.base.progress import unwatched
from annotator.crowd.record.history import Imported
from annotator.intake.labels.label_writer import LabelRow, Merger
from annotator.intake.tables.messages import quoted
from annotator.intake.tables.report import TableReport
from annotator.intake.tables.staged_rows import Staged
from annotator.project import Project
from db.batches import batches
from db.tables import ImageName


def add_folder_labels(
    project: Project, labels: Iterable[tuple[str, Mapping[int, bool]]]
) -> TableReport:
    """`labels` go by attribute id, each under an image's stored name."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    merger = Merger(project, names, from_folders=True)
    with closing(Staged[LabelRow]()) as staged:
        for some in batches(labels):
            ids = _image_ids(project, [file for file, _ in some])
            for file, given in some:
                if file not in ids:
                    raise FivefoldError(f"The project has no image {quoted(file)} to label.")
                imported = {key: Imported(label, None) for key, label in given.items()}
                staged.add(LabelRow(staged.size, ids[file], file, imported))
        if repeat := next(staged.repeats(attrgetter("labels")), None):
            raise FivefoldError(
                f"{quoted(repeat[0].file)} comes twice, with different labels. None were stored."
            )
        for batch in staged.batches(len(names), "Adding labels", unwatched):
            merger.take(batch)
    return merger.report([])


def _image_ids(project: Project, files: list[str]) -> dict[str, int]:
    named = select(ImageName.file, ImageName.image_id).where(ImageName.file.in_(files))
    with project.read() as session:
        return dict(session.execute(named).all())
