"""Comparing labels with the record and storing what is new, from a table or from folders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from annotator.base import clock
from annotator.base.text import counted
from annotator.crowd.queue import holdout
from annotator.crowd.record import consensus, state
from annotator.crowd.record.history import History, Imported, load_histories
from annotator.crowd.record.resolution import outranks_imports
from annotator.intake.labels import last_folder_labels, own_exports
from annotator.intake.labels.last_folder_labels import Said
from annotator.intake.labels.own_exports import Cell, PastLabels
from annotator.intake.tables.conflicts import Conflicts, reconcile
from annotator.intake.tables.report import TableReport
from annotator.intake.tables.staged_rows import MatchedRow, Shown
from annotator.project import Project
from annotator.project.settings import Settings, load_settings
from db.tables import Image, ImportedLabel
from db.vocabulary import Split

VOUCH = 'add a column "source" that says "people"'

_Labels = dict[int, Imported | None]  # by attribute id; None unsets an earlier label


@dataclass(frozen=True)
class LabelRow(MatchedRow):
    labels: dict[int, Imported]  # by attribute id
    group: str | None = None
    raters: float | None = None  # as a dataset export gives them
    split: str | None = None
    is_peoples: bool = False  # by its own word

    @property
    def values(self) -> dict[int | str, Imported | str]:
        group = [("group", self.group)] if self.group else []
        return dict([*self.labels.items(), *group])

    def shown(self, names: Mapping[int, str]) -> Shown:
        shown = super().shown(names) | dict.fromkeys(names.values())
        for key, (label, millionths) in self.labels.items():
            shown[names[key]] = float(label) if millionths is None else millionths / consensus.FULL
        return shown | {"group": self.group}


@dataclass
class _Changes:
    """What a batch adds, by image id."""

    labels: dict[int, _Labels] = field(default_factory=dict)
    groups: dict[int, str] = field(default_factory=dict)
    folders: dict[int, Said] = field(default_factory=dict)


@dataclass
class Merger:
    """Takes batches of rows, and keeps count."""

    project: Project
    names: Mapping[int, str]
    is_dataset: bool = False
    from_folders: bool = False
    dry_run: bool = False
    added: int = 0
    unchanged: int = 0
    replacing: int = 0
    regrouped: int = 0
    outranked: int = 0
    overruled: int = 0  # labels, new or imported before, where the project's says otherwise
    ours: int = 0  # labels that come unchanged from this project's dataset export
    echoes: int = 0  # labels that only repeat the model's
    corrected: int = 0  # labels that stay, against their folder
    trains_on_held_out: bool = False  # whether the rows hold out an image that the project does not
    conflicts: Conflicts = field(default_factory=Conflicts)

    def take(self, images: Mapping[int, list[LabelRow]]) -> None:
        with self.project.read() as session:
            changes = self._compare(session, images)
        if changes != _Changes() and not self.dry_run:
            with self.project.write_batch() as session:
                _store(session, changes)

    def report(self, notes: list[str]) -> TableReport:
        if self.regrouped:
            verb = "Would set" if self.dry_run else "Set"
            notes.append(f"{verb} the group of {counted(self.regrouped, 'image')}.")
            with self.project.read() as session:
                notes += filter(None, [holdout.late_groups_notice(session)])
        if self.ours:
            notes.append(
                f"Passed over {counted(self.ours, 'label')} that the project's own ratings, "
                "decisions or earlier imports gave."
            )
        if self.echoes:
            notes.append(
                f"Passed over {counted(self.echoes, 'label')} that the model has given under an "
                f"audit, now or earlier. If people gave or checked them, {VOUCH}."
            )
        if self.corrected:
            notes.append(
                f"Left {counted(self.corrected, 'label')} unchanged where the folder says "
                "otherwise: what a table gave or an admin reopened comes first."
            )
        if self.outranked:
            notes.append(
                f"No effect: {counted(self.outranked, 'label')}, since an imported label gives way "
                "to an admin's decision, to a full set of ratings, and to an open audit."
            )
        if self.overruled:
            notes.append(
                f"The project says otherwise than the table on {counted(self.overruled, 'label')}, "
                "and keeps its own. To overrule that, decide in the Gallery."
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
            outranked=self.outranked,
        )

    def _compare(self, session: Session, images: Mapping[int, list[LabelRow]]) -> _Changes:
        ids = list(images)
        histories = load_histories(session, ids)
        past = own_exports.load_past_labels(session, ids) if self.is_dataset else None
        of_the_model = set() if self.from_folders else own_exports.labels_of_the_model(session, ids)
        said = last_folder_labels.load(session, ids) if self.from_folders else None
        stored = select(Image.id, Image.group, Image.split).where(Image.id.in_(ids))
        changes, settings = _Changes(), load_settings(session)
        for image_id, group, split in session.execute(stored.order_by(Image.id)):
            rows, history = images[image_id], histories[image_id]
            labels, given_group = self._reconciled(rows)
            ours = set() if past is None else _own_labels(rows, past)
            new = {
                key: label
                for key, label in labels.items()
                if key not in ours and label != history.attributes[key].imported
            }
            self.ours += len(ours)
            self.unchanged += sum(bool(it) for key, it in labels.items() if key not in new)
            if said is None:
                new = self._without_echoes(new, rows, of_the_model)
            else:
                now = {key: it.label if it else None for key, it in labels.items()}
                new = self._sparing_corrections(new, now, said[image_id], history)
                if not now.items() <= said[image_id].items():
                    changes.folders[image_id] = {**said[image_id], **now}
            if new:
                changes.labels[image_id] = new
            self._count(labels, new, history, settings)

            # Groups keep no history, so one of our exports may fill in a group but never change it.
            is_ours = past is not None and ours == labels.keys()
            if given_group and given_group != group and not (is_ours and group):
                changes.groups[image_id] = given_group
            if split is Split.TRAIN:
                self.trains_on_held_out |= any(row.split not in (None, split) for row in rows)
        self.regrouped += len(changes.groups)
        return changes

    def _reconciled(self, rows: Sequence[LabelRow]) -> tuple[_Labels, str | None]:
        """The labels and the group that one image's rows agree on."""
        labels, unset = reconcile([row.labels for row in rows])
        groups = {row.group for row in rows if row.group}
        conflicting = [self.names[key] for key in sorted(unset)]
        if len(groups) > 1:
            conflicting.append("group")
        if conflicting:
            self.conflicts.add(rows, conflicting)
        return {**labels, **dict.fromkeys(unset)}, groups.pop() if len(groups) == 1 else None

    def _count(self, labels: _Labels, new: _Labels, history: History, settings: Settings) -> None:
        for key, given in labels.items():
            past = history.attributes[key]
            if not given or not (key in new or given == past.imported):
                continue
            if verdict := outranks_imports(past, settings, clock.now()):
                self.outranked += key in new
                self.overruled += verdict.label not in (None, given.label)
            elif key in new:
                self.added += 1
                self.replacing += bool(past.imported)

    def _without_echoes(
        self, new: _Labels, rows: Sequence[LabelRow], of_the_model: set[tuple[Cell, bool]]
    ) -> _Labels:
        vouched = {key for row in rows if row.is_peoples for key in row.labels}
        kept = {
            key: label
            for key, label in new.items()
            if not label
            or key in vouched
            or ((rows[0].image_id, key), label.label) not in of_the_model
        }
        self.echoes += len(new) - len(kept)
        return kept

    def _sparing_corrections(
        self, new: _Labels, now: Said, before: Said, history: History
    ) -> _Labels:
        kept = {}
        for key, label in new.items():
            past = history.attributes[key]
            if past.imported and past.imported.label == now[key]:
                self.unchanged += 1  # and so is the strength that a table gave it
            elif last_folder_labels.is_news(key, now, before, past):
                kept[key] = label
            else:
                self.corrected += 1
        return kept


def _own_labels(rows: Sequence[LabelRow], past: Mapping[Cell, PastLabels]) -> set[int]:
    """The attributes for which an image's rows of a dataset export repeat its record."""
    edited = {
        key
        for row in rows
        for key, label in row.labels.items()
        if not past[row.image_id, key].includes(label, row.raters)
    }
    return {key for row in rows for key in row.labels} - edited


def _store(session: Session, changes: _Changes) -> None:
    last_folder_labels.remember(session, changes.folders)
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
