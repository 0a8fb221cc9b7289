"""The names of folders, files and columns that the `datasets` library expects."""

from annotator.exports.table import Column, ColumnType
from db.vocabulary import Split

# `datasets` knows these three folders alone, and passes over any other in silence.
FOLDERS = {Split.TRAIN: "train", Split.TEST: "test", Split.RESERVE: "validation"}
CARD = "README.md"
METADATA = "metadata.parquet"
IMAGE = "image"  # the column that `datasets` makes of `FILE_NAME`
FILE_NAME = Column("file_name", ColumnType.TEXT, "The image's file, below the folder of its split.")


def column_name(name: str) -> str:
    """A column's name in the export: with an underscore added if `datasets` reserves it.

    No two attributes differ by an underscore alone, so the longer name is always free.
    """
    return f"{name}_" if name.casefold() in (IMAGE, FILE_NAME.name) else name
