"""Reading tables of ratings and labels as people save them. Start at `table_import`.

- A reader in `formats` finds the header (`headers`), and gives a `RawTable` of text cells.
- `ParsedTable` turns those into `TableRow`s, and collects their errors.
- `TableLayout` finds each attribute's cells, and `FileIndex` each row's image.
- `RejectedRows` drops rejected work, and `MissingValues` resolves blanks and -1.
- `StagedRows` holds the rows until all are checked, so that a bad table imports nothing.
"""

from annotator.intake.tables.attribute_names import read_attributes
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.report import TableReport

__all__ = ["TableOptions", "TableReport", "read_attributes"]
