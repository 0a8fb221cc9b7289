"""Reading the attributes' names from a table of labels, before there is a project."""

from pathlib import Path

from annotator.base.text import fold
from annotator.intake.tables.headers import ExpectedTable
from annotator.intake.tables.layout import TableLayout, derived_columns, is_long, source_columns
from annotator.intake.tables.messages import table_error
from annotator.intake.tables.parsed_table import open_table
from annotator.intake.tables.scale import Scales
from annotator.intake.tables.table_row import TableRow
from annotator.project.attributes import DATASET_COLUMNS, QUEUE_COLUMNS, RATINGS_COLUMNS

_ANY_LABELS = ExpectedTable(frozenset(), ratings=False)
_UNSCALED = Scales(None, {})


def read_attributes(path: Path) -> list[str]:
    """Return the attributes that a table of labels names.

    Its values are checked too, so that a bad one stops long work before it starts.
    """
    if path.suffix.casefold() == ".json":
        raise table_error(path.name, "labels without a project need to be in CSV, TSV or xlsx.")
    with open_table(path, _ANY_LABELS, _UNSCALED) as table:
        others = DATASET_COLUMNS | RATINGS_COLUMNS | QUEUE_COLUMNS | derived_columns(table.headings)
        exported = [column for column in table.headings if f"{column} strength" in table.headings]
        if "source" in table.headings:  # anywhere else, "light source" is an attribute
            others = others.union(source_columns(table.headings, exported).values())
        if long := is_long(table.headings):
            names, values = {}, ["label", "strength"]
        else:
            names = {
                column: heading
                for column, heading in table.headings.items()
                if column not in others
            }
            layout = TableLayout(table, dict(enumerate(names.values())), others, _UNSCALED)
            values = [columns.value for columns in layout.columns.values()]

        def check(row: TableRow) -> None:
            for column in values:
                row.strength(column)
            if long and (name := row.text("attribute")):
                names.setdefault(fold(name), name)

        for _ in table.parse(check):
            pass
        table.raise_errors()
    return list(names.values())
