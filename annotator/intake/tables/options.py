"""The options for importing a table, which the command, the browser and the Python API share."""

from typing import TypedDict


class TableOptions(TypedDict, total=False):
    """How to read a table's names and values."""

    prefix: str  # the folder name that the images were added under
    scale: str  # as typed: "0:10", or "0:10, sunny=1:5"
    missing: str  # a value that means "unknown", such as "-1"
    blanks_as_zero: bool
