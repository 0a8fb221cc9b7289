"""Importing the labels that class folders give."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from operator import attrgetter

from sqlalchemy import select

from annotator.base.errors import FivefoldError
from annotator.base.progress import no_progress
from annotator.crowd.record.history import Imported
from annotator.intake.labels.label_writer import LabelRow, LabelWriter
from annotator.intake.tables.messages import quoted
from annotator.intake.tables.report import TableReport
from annotator.intake.tables.staged_rows import StagedRows
from annotator.project import Project
from db.batches import batches
from db.tables import ImageName


def add_folder_labels(
    project: Project, labels: Iterable[tuple[str, Mapping[int, bool]]]
) -> TableReport:
    """Store labels from class folders: pairs of an image's name and its labels by attribute id."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    writer = LabelWriter(project, names, from_folders=True)
    with closing(StagedRows[LabelRow]()) as staged:
        for files in batches(labels):
            ids = _image_ids(project, [file for file, _ in files])
            for file, given in files:
                if file not in ids:
                    raise FivefoldError(f"The project has no image {quoted(file)} to label.")
                imported = {
                    attribute_id: Imported(label, None) for attribute_id, label in given.items()
                }
                staged.add(LabelRow(staged.size, ids[file], file, imported))
        if contradiction := next(staged.contradictions(attrgetter("labels")), None):
            raise FivefoldError(
                f"{quoted(contradiction[0].file)} comes twice, with different labels. "
                "None were stored."
            )
        for batch in staged.batches(len(names), "Adding labels", no_progress):
            writer.add_batch(batch)
    return writer.report([])


def _image_ids(project: Project, files: list[str]) -> dict[str, int]:
    named = select(ImageName.file, ImageName.image_id).where(ImageName.file.in_(files))
    with project.read() as session:
        return dict(session.execute(named).all())
