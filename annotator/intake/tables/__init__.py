"""Reading tables of ratings and labels as people save them.

A reader (`delimited`, `workbook`, `label_studio`) turns a file into a `Grid` of text cells.
`Table` gives those as rows and gathers their faults, `Layout` finds the attributes in them, and
`Reading` ties each row to an image of a project. `Rejections` finds rejected work, and `Values`
settles blanks and -1. `Staged` holds the rows until all are checked.
"""

from annotator.intake.tables.attribute_names import read_attributes
from annotator.intake.tables.options import TableOptions
from annotator.intake.tables.report import TableReport

__all__ = ["TableOptions", "TableReport", "read_attributes"]
