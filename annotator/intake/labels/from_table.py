"""Importing labels or strengths that are already agreed: `file,<attribute>...`, or a long table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Unpack

from annotator.base.progress import Progress, unwatched
from annotator.base.text import counted
from annotator.crowd.record import consensus
from annotator.crowd.record.history import Imported
from annotator.exports.predictions import WRITTEN_FORM
from annotator.intake.labels import own_exports
from annotator.intake.labels.label_writer import VOUCH, LabelRow, Merger
from annotator.intake.tables.layout import Columns
from annotator.intake.tables.messages import listed
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.report import TableReport
from annotator.intake.tables.staged_rows import MatchedRow
from annotator.intake.tables.table_import import Reading, is_dataset, open_reading
from annotator.intake.tables.table_row import Row
from annotator.project import Project
from db.vocabulary import Source

_SAMPLE = 1000  # images that are compared with each model's predictions
_NO_OR_YES = (0, consensus.FULL)
_PEOPLE = {"people", *Source} - {Source.MODEL}
_SPLIT_PASSED_OVER = (
    'Passed over the "split" column: the project draws its own hold-out, and trains on the rest. '
    "To keep a test set of yours from training, leave its images out of the project."
)


def add_labels(
    project: Project,
    path: Path,
    *,
    dry_run: bool = False,
    progress: Progress = unwatched,
    **options: Unpack[TableOptions],
) -> TableReport:
    """Import every label of a table, or none if it has a bad row. The report counts labels."""
    with open_reading(project, path, options, ratings=False, dry_run=dry_run) as reading:
        return take_labels(project, reading, progress)


def take_labels(project: Project, reading: Reading, progress: Progress) -> TableReport:
    reader, long = _Reader(reading), reading.layout.is_long
    merger = Merger(project, reading.names, reader.is_dataset, dry_run=reading.dry_run)
    step = "Comparing labels" if reading.dry_run else "Adding labels"

    with reading.stage(reader.read, attrgetter("values"), progress) as staged:
        first_images = (_by_name(rows)[0] for rows in islice(staged.by_image(), _SAMPLE))
        sample = {row.image_id: row.labels for row in first_images}
        model = own_exports.model_behind(project, sample) if reader.has_fractions else None
        if reader.looks_predicted and any(_unpredicted(rows, model) for rows in staged.by_image()):
            raise reading.table.refusal(
                "this looks like a model's predictions, as every value has six decimals and none "
                "is 0 or 1. A model must not learn from guesses. If these are strengths that "
                f"people gave, {VOUCH}."
            )
        for batch in staged.batches(len(reading.names), step, progress, long=long):
            images = {}
            for image_id, rows in batch.items():
                kept = [reader.settled(row) for row in _unpredicted(rows, model)]
                reading.from_model += len(rows) - len(kept)
                if kept:
                    images[image_id] = kept
            merger.take(images)

    notes = reading.notes() + (reader.notes() if merger.added else [])
    if "split" in reading.table.headings and (merger.trains_on_held_out or not reader.is_dataset):
        notes.append(_SPLIT_PASSED_OVER)
    return merger.report(notes)


def _unpredicted(rows: list[LabelRow], model: own_exports.TablesModel | None) -> list[LabelRow]:
    """One image's rows, less those of any name for which they are the model's predictions."""
    predicted = {
        row.file for row in _by_name(rows) if model and model.predicted(row.image_id, row.labels)
    }
    return [row for row in rows if row.file not in predicted]


def _by_name(rows: Sequence[LabelRow]) -> list[LabelRow]:
    """One image's rows, with the labels of each name together as in a wide table."""
    merged: dict[str, LabelRow] = {}
    for row in rows:
        first = merged.get(row.file)
        merged[row.file] = replace(first, labels=first.labels | row.labels) if first else row
    return list(merged.values())


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._layout, self._names = reading.layout, reading.names
        self._paired = {key for key, it in reading.layout.columns.items() if it.strength}
        self.is_dataset = is_dataset(reading.table, reading.names.values())
        self.has_fractions = False
        self.looks_predicted = True  # until a cell shows otherwise
        self._grouped: set[int] = set()  # image ids
        self._ungrouped: set[int] = set()

    def read(self, row: Row, matched: MatchedRow, columns: Mapping[int, Columns]) -> LabelRow:
        self.looks_predicted = self.looks_predicted and all(
            WRITTEN_FORM.fullmatch(row.cells[column])
            for column in row.headings
            if column != "file" and row.cells[column]
        )
        group = row.text("group")
        if "group" in row.headings and not self.is_dataset:
            (self._grouped if group else self._ungrouped).add(matched.image_id)
        return LabelRow(
            **vars(matched),
            labels={key: label for key, it in columns.items() if (label := self._label(row, it))},
            group=group,
            raters=row.amount("raters") if self.is_dataset else None,
            split=row.cells.get("split") or None,
            is_peoples=row.cells.get("source", "").casefold() in _PEOPLE,
        )

    def settled(self, row: LabelRow) -> LabelRow:
        """Only the whole table tells whether its 0 and 1 are strengths, or just labels."""
        if self.has_fractions:
            return row
        labels = {
            key: label if key in self._paired else Imported(label.label, None)
            for key, label in row.labels.items()
        }
        return replace(row, labels=labels)

    def notes(self) -> list[str]:
        notes = []
        if self._grouped and (ungrouped := len(self._ungrouped - self._grouped)):
            notes.append(
                f'"group" is blank for {counted(ungrouped, "image")}. A blank does not repeat the '
                "group above it: fill in every row of a group that the hold-out must keep together."
            )
        if self.has_fractions:
            notes.append("The values were read as strengths: the label is 1 at 0.5 or more.")
        if absent := [name for key, name in self._names.items() if key not in self._layout.found]:
            notes.append(
                f"The table has no {'row' if self._layout.is_long else 'column'} for "
                f"{listed(absent)}. An image is finished once every attribute is labelled or rated."
            )
        return notes

    def _label(self, row: Row, columns: Columns) -> Imported | None:
        if columns.strength:
            label = row.millionths(columns.value)
            strength = row.millionths(columns.strength, columns.scale)
            if label in _NO_OR_YES:  # an admin's decision can go against the strength
                return Imported(bool(label), strength)
            if label is not None:
                raise row.bad(
                    columns.value,
                    "but beside a column of strengths it is the label",
                    "Write 0 or 1.",
                )
        else:
            strength = row.millionths(columns.value, columns.scale)
            self.has_fractions |= strength not in (None, *_NO_OR_YES)
        return None if strength is None else Imported(consensus.is_label([strength]), strength)
