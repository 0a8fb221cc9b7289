"""The steps that imports of ratings and of labels share: open a table, match and check its rows."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from annotator.base.progress import Progress
from annotator.base.text import counted, fold
from annotator.intake.tables.file_index import FileIndex, RemovedImageError
from annotator.intake.tables.formats.label_studio.addresses import AddressIndex
from annotator.intake.tables.headers import ExpectedTable
from annotator.intake.tables.layout import AttributeColumns, TableLayout, derived_columns
from annotator.intake.tables.messages import quoted_list
from annotator.intake.tables.missing_values import MissingValues
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.parsed_table import ParsedTable, open_table
from annotator.intake.tables.rejected_rows import RejectedRows
from annotator.intake.tables.scale import Scale, read_scales
from annotator.intake.tables.staged_rows import K, MatchedRow, PreviewRow, R, StagedRows, V
from annotator.intake.tables.table_row import TableRow
from annotator.project import Project
from annotator.project.attributes import DATASET_COLUMNS, RATINGS_COLUMNS
from annotator.project.locks import Lock
from db.vocabulary import Source

_FIRST_ROWS = 8


class TableImport:
    """One table on its way into one project. `open_import` makes it."""

    def __init__(
        self,
        table: ParsedTable,
        layout: TableLayout,
        files: FileIndex,
        names: Mapping[int, str],
        missing_values: MissingValues,
        rejected_rows: RejectedRows,
        *,
        dry_run: bool,
        limit: int | None,
    ) -> None:
        self.table, self.layout, self.names, self.dry_run = table, layout, names, dry_run
        self._files, self._limit = files, limit
        self._missing_values, self._rejected_rows = missing_values, rejected_rows
        self.first_rows: list[PreviewRow] = []
        self.model_rows = 0  # passed over as a model's predictions
        self._model_cells = 0  # the same, in rows that have people's values too
        self._empty = self._removed = 0

    @contextmanager
    def stage(
        self,
        read: Callable[[TableRow, MatchedRow, Mapping[int, AttributeColumns]], R],
        values: Callable[[R], Mapping[K, V]],
        progress: Progress,
        author: Callable[[R], Hashable] = lambda _: None,
    ) -> Iterator[StagedRows[R]]:
        """Parse every row with `read` and hold the results, or raise if any row is bad.

        A row without `values` is passed over. Two rows with the same file and `author` must not
        give different ones.
        """

        def match_row(row: TableRow) -> R | None:
            if self._rejected_rows.is_rejected(row):
                return None
            if columns := self._peoples_columns(row):
                try:
                    image_id, file = self._files.find(row.required("file"))
                except RemovedImageError:
                    self._removed += 1
                else:
                    resolved = self._missing_values.resolve(row, columns)
                    return read(resolved, MatchedRow(row.number, image_id, file), columns)
            return None

        with closing(StagedRows[R]()) as staged:
            for row in filter(None, self.table.parse(match_row, progress, self._limit)):
                if len(self.first_rows) < _FIRST_ROWS:
                    self.first_rows.append(row.for_preview(self.names))
                if values(row):
                    staged.add(row)
                else:
                    self._empty += 1
            if error := self._missing_values.minus_one_error():
                self.first_rows.clear()  # they show -1 as 0
                self.table.add_error(*error)
            else:
                for row, first_row in staged.contradictions(values, author):
                    self.table.add_error(
                        row.number, self.table.contradiction_error(row.file, first_row)
                    )
            self.table.raise_errors()
            if not self.table.is_truncated:
                self.layout.require_some_attribute()
            yield staged

    def _peoples_columns(self, row: TableRow) -> Mapping[int, AttributeColumns]:
        """The columns to read in a row. It counts those that it leaves out as a model's."""
        every = self.layout.columns
        models = {key for key, it in every.items() if row.source(it.source) == Source.MODEL}
        if len(models) == len(every):
            self.model_rows += 1
            return {}
        self._model_cells += sum(bool(row.cells[every[key].value]) for key in models)
        return {key: it for key, it in self.layout.columns_in(row).items() if key not in models}

    def understood(self) -> list[str]:
        """How the file was read, in sentences for the preview."""
        by_scale: dict[Scale, list[str]] = {}
        for attribute_id in sorted(self.layout.found):
            scale = self.layout.columns[attribute_id].scale
            by_scale.setdefault(scale, []).append(self.names[attribute_id])
        shape = "a row" if self.layout.is_long else "a column"
        return [
            self.table.raw.description,
            *(
                f"On a scale from {scale}, with {shape} for each: {quoted_list(names, len(names))}."
                for scale, names in by_scale.items()
            ),
        ]

    def notes(self) -> list[str]:
        """The report's notes on what was passed over or assumed. Call it after `stage`."""
        notes = self.table.notes() + self.layout.notes(self._rejected_rows.columns)
        notes += self._missing_values.notes() + self._rejected_rows.notes()
        if self.model_rows:
            notes.append(
                f"Passed over {counted(self.model_rows, 'row')} of a model's predictions: "
                "a model must not learn from its own guesses. Where people have checked or "
                'corrected a row, make its "source" say "people".'
            )
        if self._model_cells:
            notes.append(
                f"Passed over {counted(self._model_cells, 'label')} of a model's, in rows that "
                "have people's labels too. Where people have checked or corrected one, make that "
                'attribute\'s source column say "people".'
            )
        if self._removed:
            notes.append(f"Passed over {counted(self._removed, 'row')} about removed images.")
        if self._empty:
            notes.append(f"Passed over {counted(self._empty, 'row')} without any value.")
        return notes


@contextmanager
def open_import(
    project: Project,
    path: Path,
    options: TableOptions,
    *,
    ratings: bool,
    dry_run: bool,
    limit: int | None = None,
) -> Iterator[TableImport]:
    """Open a table of `ratings`, or else of labels, and check its header against the project.

    At most `limit` rows are read. Unless it is a dry run, the tables lock is held meanwhile.
    """
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    scales = read_scales(options.get("scale", ""), names.values())
    expected = ExpectedTable(frozenset(map(fold, names.values())), ratings)
    lock = nullcontext() if dry_run else project.lock(Lock.TABLES)
    with lock, open_table(path, expected, scales) as table:
        others = RATINGS_COLUMNS if ratings else _other_label_columns(table, names.values())
        used = {*others, *expected.attributes, "group", "attribute", "label", "strength"}
        rejected_rows = RejectedRows(table.headings, used)
        layout = TableLayout(table, names, others.union(rejected_rows.columns), scales)
        if ratings and "rater" not in table.headings:
            raise table.header_error(
                'there is no "rater" column. Add one, or if these are already agreed, '
                "import them as labels: choose Labels in the app, or run `fivefold add-labels`."
            )
        if not ratings and "rater" in table.headings:
            raise table.header_error(
                'a table with a "rater" column holds ratings. Choose Ratings in the app, or run '
                "`fivefold add-ratings`. If these labels are agreed, delete that column."
            )
        index = AddressIndex if table.raw.from_label_studio else FileIndex
        files = index(project, options.get("prefix", ""))
        missing_values = MissingValues(options, names, is_long=layout.is_long)
        yield TableImport(
            table, layout, files, names, missing_values, rejected_rows, dry_run=dry_run, limit=limit
        )


def is_dataset(table: ParsedTable, attributes: Collection[str]) -> bool:
    """Whether a table has the columns of a dataset export, of any project."""
    return "source" in table.headings and bool(_strength_columns(table, attributes))


def _other_label_columns(table: ParsedTable, attributes: Collection[str]) -> frozenset[str]:
    """The columns that a table of labels can have besides its attributes."""
    if is_dataset(table, attributes):
        return DATASET_COLUMNS | derived_columns(attributes)
    return frozenset({"file", "group", "source", "split", *_strength_columns(table, attributes)})


def _strength_columns(table: ParsedTable, attributes: Collection[str]) -> set[str]:
    """The columns such as "sunny strength" that stand beside their attribute's own."""
    labelled = table.headings.keys() & map(fold, attributes)
    return table.headings.keys() & {f"{column} strength" for column in labelled}
