"""A table of labels that belongs to no project yet, and so names its own attributes."""

from pathlib import Path

from annotator.base.text import fold
from annotator.intake.tables.headers import Wanted
from annotator.intake.tables.layout import Layout, derived_columns, is_long
from annotator.intake.tables.messages import refusal
from annotator.intake.tables.parsed_table import open_table
from annotator.intake.tables.scale import Scales
from annotator.intake.tables.table_row import Row
from annotator.project.attributes import DATASET_COLUMNS, QUEUE_COLUMNS, RATINGS_COLUMNS

_ANY_LABELS = Wanted(frozenset(), ratings=False)
_UNSCALED = Scales(None, {})


def read_attributes(path: Path) -> list[str]:
    """The table's values are checked too, so that a bad one stops long work before it starts."""
    if path.suffix.casefold() == ".json":
        raise refusal(path.name, "labels without a project need to be in CSV, TSV or xlsx.")
    with open_table(path, _ANY_LABELS, _UNSCALED) as table:
        others = DATASET_COLUMNS | RATINGS_COLUMNS | QUEUE_COLUMNS | derived_columns(table.headings)
        if long := is_long(table.headings):
            names, values = {}, ["label", "strength"]
        else:
            names = {key: heading for key, heading in table.headings.items() if key not in others}
            layout = Layout(table, dict(enumerate(names.values())), others, _UNSCALED)
            values = [columns.value for columns in layout.columns.values()]

        def check(row: Row) -> None:
            for column in values:
                row.millionths(column)
            if long and (name := row.text("attribute")):
                names.setdefault(fold(name), name)

        for _ in table.parse(check):
            pass
        table.raise_faults()
    return list(names.values())
