"""Importing labels or strengths that are already agreed: `file,<attribute>...`, or a long table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import attrgetter
from pathlib import Path

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from annotator import clock
from annotator.crowd import rules, state
from annotator.crowd.history import Imported, load_histories
from annotator.errors import FivefoldError
from annotator.intake.tables import own_exports
from annotator.intake.tables.cells import Row, listed, quoted
from annotator.intake.tables.layout import Columns
from annotator.intake.tables.reading import Reading, open_reading
from annotator.intake.tables.report import TableReport
from annotator.intake.tables.staging import Conflicts, Entry, Shown, Staged, reconcile
from annotator.progress import Progress, unwatched
from annotator.project import Project
from annotator.text import counted
from db.batches import batches
from db.tables import Image, ImageName, ImportedLabel

_SAMPLE = 1000  # images that are compared with each model's predictions
_NO_OR_YES = (0, rules.FULL)


@dataclass(frozen=True)
class _LabelRow(Entry):
    labels: dict[int, Imported]  # by attribute id
    group: str | None = None
    raters: float | None = None  # as a dataset export gives them

    @property
    def values(self) -> dict[int | str, Imported | str]:
        group = [("group", self.group)] if self.group else []
        return dict([*self.labels.items(), *group])

    def shown(self, names: Mapping[int, str]) -> Shown:
        shown = super().shown(names) | dict.fromkeys(names.values())
        for key, (label, millionths) in self.labels.items():
            shown[names[key]] = float(label) if millionths is None else millionths / rules.FULL
        return shown | {"group": self.group}


def add_labels(
    project: Project,
    path: Path,
    *,
    prefix: str = "",
    scale: str = "",
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> TableReport:
    """Import every label of a table, or none if it has a bad row. The report counts labels.

    `scale` is as typed: "0:10", or "0:10, sunny=1:5".
    """
    with open_reading(project, path, ratings=False, prefix=prefix, scale=scale) as reading:
        return take_labels(project, reading, dry_run=dry_run, progress=progress)


def take_labels(
    project: Project, reading: Reading, *, dry_run: bool, progress: Progress = unwatched
) -> TableReport:
    reader, long = _Reader(reading), reading.layout.is_long
    intake = _Intake(project, reading.names, is_dataset=reader.is_dataset, dry_run=dry_run)
    step = "Comparing labels" if dry_run else "Adding labels"

    with reading.stage(reader.read, attrgetter("values"), lambda _: None, progress) as staged:
        first_images = (_by_name(rows)[0] for rows in islice(staged.by_image(), _SAMPLE))
        sample = {row.image_id: row.labels for row in first_images}
        model = own_exports.model_behind(project, sample) if reader.has_fractions else None
        for batch in staged.batches(len(reading.names), step, progress, long=long):
            images = {}
            for image_id, rows in batch.items():
                predicted = {
                    row.file
                    for row in _by_name(rows)
                    if model and own_exports.is_prediction(model, image_id, row.labels)
                }
                kept = [reader.settled(row) for row in rows if row.file not in predicted]
                reading.from_model += len(rows) - len(kept)
                if kept:
                    images[image_id] = kept
            intake.take(images)

    return intake.report(reading.notes() + (reader.notes() if intake.added else []))


def store_labels(project: Project, labels: Iterable[tuple[str, Mapping[int, bool]]]) -> TableReport:
    """Store labels by attribute id, each under an image's stored name, as a table's would be."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    intake = _Intake(project, names, is_dataset=False, dry_run=False)
    with Staged[_LabelRow]() as staged:
        for some in batches(labels):
            named = ImageName.file.in_([file for file, _ in some])
            with project.read() as session:
                ids = dict(
                    session.execute(select(ImageName.file, ImageName.image_id).where(named)).all()
                )
            for file, given in some:
                if file not in ids:
                    raise FivefoldError(f"The project has no image {quoted(file)} to label.")
                imported = {key: Imported(label, None) for key, label in given.items()}
                staged.add(_LabelRow(staged.size, ids[file], file, imported))
        if repeat := next(staged.repeats(attrgetter("labels")), None):
            raise FivefoldError(
                f"{quoted(repeat[0].file)} comes twice, with different labels. None were stored."
            )
        for batch in staged.batches(len(names), "Adding labels", unwatched):
            intake.take(batch)
    return intake.report([])


def _by_name(rows: Sequence[_LabelRow]) -> list[_LabelRow]:
    """One image's rows, with the labels of each name together as in a wide table."""
    merged: dict[str, _LabelRow] = {}
    for row in rows:
        first = merged.get(row.file)
        merged[row.file] = replace(first, labels=first.labels | row.labels) if first else row
    return list(merged.values())


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._layout, self._names = reading.layout, reading.names
        self._paired = {key for key, it in reading.layout.columns.items() if it.strength}
        self.is_dataset = bool(self._paired) and "source" in reading.table.headings
        self.has_fractions = False

    def read(self, row: Row, found: Entry, columns: Mapping[int, Columns]) -> _LabelRow:
        return _LabelRow(
            **vars(found),
            labels={key: label for key, it in columns.items() if (label := self._label(row, it))},
            group=row.text("group"),
            raters=row.amount("raters") if self.is_dataset else None,
        )

    def settled(self, row: _LabelRow) -> _LabelRow:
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
        return None if strength is None else Imported(rules.is_label([strength]), strength)


@dataclass
class _Changes:
    """What a batch adds, by image id. A label of None unsets an earlier one."""

    labels: dict[int, dict[int, Imported | None]] = field(default_factory=dict)
    groups: dict[int, str] = field(default_factory=dict)


@dataclass
class _Intake:
    """Compares batches of rows with the record, stores what is new, and keeps count."""

    project: Project
    names: Mapping[int, str]
    is_dataset: bool
    dry_run: bool
    added: int = 0
    unchanged: int = 0
    replacing: int = 0
    regrouped: int = 0
    ours: int = 0  # images whose rows come from this project's dataset export
    conflicts: Conflicts = field(default_factory=Conflicts)

    def take(self, images: Mapping[int, list[_LabelRow]]) -> None:
        with self.project.read() as session:
            changes = self._compare(session, images)
        if (changes.labels or changes.groups) and not self.dry_run:
            with self.project.write_batch() as session:
                _store(session, changes)

    def report(self, notes: list[str]) -> TableReport:
        if self.regrouped:
            verb = "Would set" if self.dry_run else "Set"
            notes.append(f"{verb} the group of {counted(self.regrouped, 'image')}.")
        if self.ours:
            notes.append(
                f"Passed over the labels of {counted(self.ours, 'image')}, which the project's own "
                "ratings, decisions and earlier imports account for."
            )
        notes += self.conflicts.notes()
        return TableReport(
            self.added,
            self.unchanged,
            notes,
            "label",
            self.replacing,
            dry_run=self.dry_run,
            regrouped=self.regrouped,
        )

    def _compare(self, session: Session, images: Mapping[int, list[_LabelRow]]) -> _Changes:
        ids = list(images)
        histories = load_histories(session, ids)
        imported = own_exports.ever_imported(session, ids) if self.is_dataset else None
        groups = dict(session.execute(select(Image.id, Image.group).where(Image.id.in_(ids))).all())
        changes = _Changes()
        for image_id, rows in images.items():
            history = histories[image_id]
            labels, unset = reconcile([row.labels for row in rows])
            given_groups = {row.group for row in rows if row.group}
            conflicting = [self.names[key] for key in sorted(unset)] + ["group"] * (
                len(given_groups) > 1
            )
            if conflicting:
                self.conflicts.add(rows, conflicting)

            is_ours = imported is not None and all(
                own_exports.is_on_record(row.labels, row.raters, history, imported[image_id])
                for row in rows
            )
            wanted: dict[int, Imported | None] = (
                {} if is_ours else {**labels, **dict.fromkeys(unset)}
            )
            new = {key: it for key, it in wanted.items() if it != history.attributes[key].imported}
            self.ours += is_ours
            if new:
                changes.labels[image_id] = new
            self.added += len(labels.keys() & new.keys())
            self.unchanged += len(labels.keys() - new.keys())
            self.replacing += sum(
                bool(history.attributes[key].imported) for key in labels.keys() & new
            )

            # Groups keep no history, so one of our exports may fill in a group but never change it.
            may_change = not (is_ours and groups[image_id])
            if may_change and len(given_groups) == 1 and groups[image_id] not in given_groups:
                changes.groups[image_id] = given_groups.pop()
        self.regrouped += len(changes.groups)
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
