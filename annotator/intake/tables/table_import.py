"""A table as one project reads it: which image and which attributes each row speaks of."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from annotator.base.progress import Progress
from annotator.base.text import counted, fold
from annotator.intake.tables.file_index import FileIndex, RemovedImageError
from annotator.intake.tables.formats.label_studio.addresses import AddressIndex
from annotator.intake.tables.headers import Wanted
from annotator.intake.tables.layout import Columns, Layout, derived_columns
from annotator.intake.tables.messages import listed
from annotator.intake.tables.missing_values import Values
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.parsed_table import Table, open_table
from annotator.intake.tables.rejected_rows import Rejections
from annotator.intake.tables.scale import Scale, read_scales
from annotator.intake.tables.staged_rows import K, MatchedRow, R, Shown, Staged, V
from annotator.intake.tables.table_row import Row
from annotator.project import Project
from annotator.project.attributes import DATASET_COLUMNS, RATINGS_COLUMNS
from annotator.project.locks import Lock

_FIRST_ROWS = 8


class Reading:
    def __init__(
        self,
        table: Table,
        layout: Layout,
        files: FileIndex,
        names: Mapping[int, str],
        values: Values,
        rejections: Rejections,
        *,
        dry_run: bool,
        limit: int | None,
    ) -> None:
        self.table, self.layout, self.names, self.dry_run = table, layout, names, dry_run
        self._files, self._limit = files, limit
        self._values, self._rejections = values, rejections
        self.first_rows: list[Shown] = []
        self.from_model = 0  # rows
        self._empty = self._removed = 0

    @contextmanager
    def stage(
        self,
        read: Callable[[Row, MatchedRow, Mapping[int, Columns]], R],
        values: Callable[[R], Mapping[K, V]],
        progress: Progress,
        author: Callable[[R], Hashable] = lambda _: None,
    ) -> Iterator[Staged[R]]:
        """What `read` makes of every row that has `values`, provided that no row is bad."""

        def matched(row: Row) -> R | None:
            if self._rejections.is_rejected(row):
                return None
            if row.is_from_model:
                self.from_model += 1
            elif columns := self.layout.in_row(row):
                try:
                    image_id, file = self._files.find(row.required("file"))
                except RemovedImageError:
                    self._removed += 1
                else:
                    settled = self._values.settled(row, columns)
                    return read(settled, MatchedRow(row.number, image_id, file), columns)
            return None

        with closing(Staged[R]()) as staged:
            for row in filter(None, self.table.parse(matched, progress, self._limit)):
                if len(self.first_rows) < _FIRST_ROWS:
                    self.first_rows.append(row.shown(self.names))
                if values(row):
                    staged.add(row)
                else:
                    self._empty += 1
            if fault := self._values.fault():
                self.first_rows.clear()  # they show -1 as 0
                self.table.reject(*fault)
            else:
                for row, first_row in staged.repeats(values, author):
                    self.table.reject(row.number, self.table.repeated(row.file, first_row))
            self.table.raise_faults()
            if not self.table.cut_short:
                self.layout.check_found()
            yield staged

    def understood(self) -> list[str]:
        """What the file was taken for, in sentences."""
        by_scale: dict[Scale, list[str]] = {}
        for key in sorted(self.layout.found):
            by_scale.setdefault(self.layout.columns[key].scale, []).append(self.names[key])
        shape = "a row" if self.layout.is_long else "a column"
        return [
            self.table.grid.description,
            *(
                f"On a scale from {scale}, with {shape} for each: {listed(names, len(names))}."
                for scale, names in by_scale.items()
            ),
        ]

    def notes(self) -> list[str]:
        notes = self.table.notes() + self.layout.notes(self._rejections.columns)
        notes += self._values.notes() + self._rejections.notes()
        if self.from_model:
            notes.append(
                f"Passed over {counted(self.from_model, 'row')} of a model's predictions: "
                "a model must not learn from its own guesses. Where people have checked or "
                'corrected a row, make its "source" say "people".'
            )
        if self._removed:
            notes.append(f"Passed over {counted(self._removed, 'row')} about removed images.")
        if self._empty:
            notes.append(f"Passed over {counted(self._empty, 'row')} without any value.")
        return notes


@contextmanager
def open_reading(
    project: Project,
    path: Path,
    options: TableOptions,
    *,
    ratings: bool,
    dry_run: bool,
    limit: int | None = None,
) -> Iterator[Reading]:
    """A table of `ratings`, or else of labels, of which `limit` rows are read at most."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    scales = read_scales(options.get("scale", ""), names.values())
    wanted = Wanted(frozenset(map(fold, names.values())), ratings)
    alone = nullcontext() if dry_run else project.lock(Lock.TABLES)
    with alone, open_table(path, wanted, scales) as table:
        others = RATINGS_COLUMNS if ratings else _beside_labels(table, names.values())
        used = {*others, *wanted.attributes, "group", "attribute", "label", "strength"}
        rejections = Rejections(table.headings, used)
        layout = Layout(table, names, others.union(rejections.columns), scales)
        if ratings and "rater" not in table.headings:
            raise table.refusal(
                'there is no "rater" column. Add one, or if these are already agreed, '
                "import them as labels: choose Labels in the app, or run `fivefold add-labels`."
            )
        if not ratings and "rater" in table.headings:
            raise table.refusal(
                'a table with a "rater" column holds ratings. Choose Ratings in the app, or run '
                "`fivefold add-ratings`. If these labels are agreed, delete that column."
            )
        index = AddressIndex if table.grid.from_label_studio else FileIndex
        files = index(project, options.get("prefix", ""))
        values = Values(options, names, is_long=layout.is_long)
        yield Reading(table, layout, files, names, values, rejections, dry_run=dry_run, limit=limit)


def is_dataset(table: Table, attributes: Collection[str]) -> bool:
    """Whether it has the shape of a dataset export, of any project."""
    return "source" in table.headings and bool(_strength_columns(table, attributes))


def _beside_labels(table: Table, attributes: Collection[str]) -> frozenset[str]:
    """The columns that are read, or that only repeat what those say."""
    if is_dataset(table, attributes):
        return DATASET_COLUMNS | derived_columns(attributes)
    return frozenset({"file", "group", "source", "split", *_strength_columns(table, attributes)})


def _strength_columns(table: Table, attributes: Collection[str]) -> set[str]:
    """Those that stand beside their attribute's column."""
    labelled = table.headings.keys() & map(fold, attributes)
    return table.headings.keys() & {f"{column} strength" for column in labelled}
