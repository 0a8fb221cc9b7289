"""Importing labels or strengths that are already agreed: `file,<attribute>...`, and a `group`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.attributes import DATASET_COLUMNS
from annotator.crowd import rules, state
from annotator.crowd.history import Imported, load_histories
from annotator.intake import own_exports
from annotator.intake.cells import Row
from annotator.intake.matching import FileIndex
from annotator.intake.staging import Conflicts, Entry, Staged, reconcile, short_write
from annotator.intake.tables import (
    Table,
    TableReport,
    derived_columns,
    is_from_model,
    listed,
    read_table,
)
from annotator.progress import Progress, unwatched
from annotator.project import Project
from annotator.text import counted, fold
from db.tables import Image, ImageName, ImportedLabel

_SAMPLE = 1000  # images that are compared with each model's predictions


@dataclass(frozen=True)
class _LabelRow(Entry):
    labels: dict[int, Imported]  # by attribute id
    group: str | None
    raters: float | None  # as a dataset export gives them

    @property
    def values(self) -> dict[int | str, Imported | str]:
        group = [("group", self.group)] if self.group else []
        return dict([*self.labels.items(), *group])


@dataclass
class _Changes:
    """What a batch adds, by image id. A label of None unsets an earlier one."""

    labels: dict[int, dict[int, Imported | None]] = field(default_factory=dict)
    groups: dict[int, str] = field(default_factory=dict)
    added: int = 0
    unchanged: int = 0
    ours: int = 0  # images whose rows come from this project's dataset export


def add_labels(
    project: Project,
    path: Path,
    *,
    prefix: str = "",
    scale: str = "",
    progress: Progress = unwatched,
) -> TableReport:
    """Import every label of a table, or none if it has a bad row. The report counts labels."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    table = read_table(path, scale)
    notes = table.use(names.values(), DATASET_COLUMNS | derived_columns(names.values()))
    if "rater" in table.headings:
        raise table.refusal(
            'a table with a "rater" column holds ratings. Import it with `fivefold add-ratings`, '
            "or delete that column if these labels are agreed."
        )
    reader = _Reader(table, names, FileIndex(project, prefix))
    added = unchanged = from_model = regrouped = ours = 0
    conflicts = Conflicts()

    with Staged[_LabelRow]() as staged:
        for row in table.parse(reader.read, progress):
            if row is None:
                from_model += 1
            elif row.values:
                staged.add(row)
        staged.reject_repeats(table, lambda row: row.values)
        table.raise_faults()

        sample = {row.image_id: row.labels for row, *_ in islice(staged.by_image(), _SAMPLE)}
        model = own_exports.model_behind(project, sample) if reader.has_fractions else None
        for batch in staged.batches(len(names), "Adding labels", progress):
            images = {}
            for image_id, rows in batch.items():
                kept = [
                    reader.settled(row)
                    for row in rows
                    if not (model and own_exports.is_prediction(model, image_id, row.labels))
                ]
                from_model += len(rows) - len(kept)
                if kept:
                    images[image_id] = kept
            with project.read() as session:
                changes = _compare(session, images, reader.is_dataset, names, conflicts)
            if changes.labels or changes.groups:
                with short_write(project) as session:
                    _store(session, changes)
            added, unchanged = added + changes.added, unchanged + changes.unchanged
            regrouped, ours = regrouped + len(changes.groups), ours + changes.ours

    if regrouped:
        notes.append(f"Set the group of {counted(regrouped, 'image')}.")
    if ours:
        notes.append(
            f"Passed over the labels of {counted(ours, 'image')}, which the project's own "
            "ratings, decisions and earlier imports account for."
        )
    if from_model:
        notes.append(
            f"Passed over {counted(from_model, 'row')} of a model's predictions: "
            "a model must not learn from its own guesses."
        )
    notes += reader.notes() if added else []
    return TableReport(added, unchanged, notes + conflicts.notes(), "label")


def store_labels(project: Project, labels: Iterable[tuple[str, Mapping[int, bool]]]) -> TableReport:
    """Store labels by attribute id, each under an image's stored name, as a table's would be."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    with project.read() as session:
        ids = dict(session.execute(select(ImageName.file, ImageName.image_id)).all())
    added = unchanged = 0
    conflicts = Conflicts()
    with Staged[_LabelRow]() as staged:
        for number, (file, given) in enumerate(labels):
            imported = {key: Imported(label, None) for key, label in given.items()}
            staged.add(_LabelRow(number, ids[file], file, imported, None, None))
        for batch in staged.batches(len(names), "Adding labels", unwatched):
            with project.read() as session:
                changes = _compare(session, batch, False, names, conflicts)
            if changes.labels:
                with short_write(project) as session:
                    _store(session, changes)
            added, unchanged = added + changes.added, unchanged + changes.unchanged
    return TableReport(added, unchanged, conflicts.notes(), "label")


class _Reader:
    def __init__(self, table: Table, names: Mapping[int, str], files: FileIndex) -> None:
        self._files = files
        self._columns = {key: fold(n) for key, n in names.items() if fold(n) in table.headings}
        self._absent = [name for key, name in names.items() if key not in self._columns]
        self._strength_columns = {
            key: f"{column} strength"
            for key, column in self._columns.items()
            if f"{column} strength" in table.headings
        }
        self.is_dataset = bool(self._strength_columns) and "source" in table.headings
        self.has_fractions = False

    def read(self, row: Row) -> _LabelRow | None:
        """None for a row that a model labelled."""
        if is_from_model(row):
            return None
        image_id, file = self._files.find(row)
        labels = {key: label for key in self._columns if (label := self._label(row, key))}
        raters = row.amount("raters") if self.is_dataset else None
        return _LabelRow(row.number, image_id, file, labels, row.text("group"), raters)

    def settled(self, row: _LabelRow) -> _LabelRow:
        """Only the whole table tells whether its 0 and 1 are strengths, or just labels."""
        if self.has_fractions:
            return row
        labels = {
            key: label if key in self._strength_columns else Imported(label.label, None)
            for key, label in row.labels.items()
        }
        return replace(row, labels=labels)

    def notes(self) -> list[str]:
        notes = []
        if self.has_fractions:
            notes.append("The values were read as strengths: the label is 1 at 0.5 or more.")
        if self._absent:
            notes.append(
                f"The table has no column for {listed(self._absent)}. "
                "An image is finished once every attribute is labelled or rated."
            )
        return notes

    def _label(self, row: Row, key: int) -> Imported | None:
        value = strength = row.strength(self._columns[key])
        if key in self._strength_columns:
            strength = row.strength(self._strength_columns[key])
            if value not in (None, 0, 1):
                raise row.bad(
                    self._columns[key],
                    "but beside a column of strengths it is the label",
                    "Write 0 or 1.",
                )
        elif value not in (None, 0, 1):
            self.has_fractions = True
        if strength is None:
            return None if value is None else Imported(bool(value), None)
        millionths = rules.to_millionths(strength)
        # An admin's decision can go against the strength.
        label = bool(value) if value in (0, 1) else rules.is_label([millionths])
        return Imported(label, millionths)


def _compare(
    session: Session,
    images: Mapping[int, list[_LabelRow]],
    is_dataset: bool,
    names: Mapping[int, str],
    conflicts: Conflicts,
) -> _Changes:
    ids = list(images)
    histories = load_histories(session, ids)
    imported = own_exports.ever_imported(session, ids) if is_dataset else None
    groups = dict(session.execute(select(Image.id, Image.group).where(Image.id.in_(ids))).all())
    changes = _Changes()
    for image_id, rows in images.items():
        history = histories[image_id]
        labels, unset = reconcile([row.labels for row in rows])
        given_groups = {row.group for row in rows if row.group}
        conflicting = [names[key] for key in sorted(unset)] + ["group"] * (len(given_groups) > 1)
        if conflicting:
            conflicts.add(rows, conflicting)

        is_ours = imported is not None and all(
            own_exports.is_on_record(row.labels, row.raters, history, imported[image_id])
            for row in rows
        )
        wanted: dict[int, Imported | None] = {} if is_ours else {**labels, **dict.fromkeys(unset)}
        new = {key: it for key, it in wanted.items() if it != history.attributes[key].imported}
        changes.ours += is_ours
        if new:
            changes.labels[image_id] = new
        changes.added += len(labels.keys() & new.keys())
        changes.unchanged += len(labels.keys() - new.keys())

        # Groups keep no history, so one of our exports may fill in a group but never change it.
        may_change = not (is_ours and groups[image_id])
        if may_change and len(given_groups) == 1 and groups[image_id] not in given_groups:
            changes.groups[image_id] = given_groups.pop()
    return changes


def _store(session: Session, changes: _Changes) -> None:
    if changes.groups:
        groups = [{"id": image_id, "group": group} for image_id, group in changes.groups.items()]
        session.execute(update(Image), groups)
    if changes.labels:
        now, unset = clock.now(), dict.fromkeys(Imported._fields)
        rows = [
            {"image_id": image_id, "attribute_id": key, "at": now}
            | (label._asdict() if label else unset)
            for image_id, labels in changes.labels.items()
            for key, label in labels.items()
        ]
        session.execute(insert(ImportedLabel).execution_options(render_nulls=True), rows)
        state.refresh(session, changes.labels)
