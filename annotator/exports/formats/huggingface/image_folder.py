"""The files of the export, laid out as `datasets.load_dataset("imagefolder")` reads them."""

import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import parquet
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress
from annotator.crowd.queue import holdout
from annotator.exports.formats import dataset
from annotator.exports.formats.huggingface import card, croissant
from annotator.exports.formats.huggingface.facts import load_facts
from annotator.exports.formats.huggingface.layout import (
    CARD,
    FILE_NAME,
    FOLDERS,
    METADATA,
    column_name,
)
from annotator.exports.formats.huggingface.metadata_stripping import strip_metadata
from annotator.exports.table import ROWS_AT_ONCE, Column, ColumnType, ExportTable, Row
from annotator.images.decoding import BadFileError
from annotator.images.image_files import read_original
from annotator.project import Project
from annotator.project.catalogue import first_file_name
from db.batches import batches
from db.tables import Image, ImageName
from db.vocabulary import Split

MAX_THREADS = 4  # each may hold a decoded original
MAX_PROBLEMS = 10

_TYPES = {
    ColumnType.FILE: pa.string(),
    ColumnType.TEXT: pa.string(),
    ColumnType.INTEGER: pa.int64(),
    ColumnType.NUMBER: pa.float64(),
}


def files(
    project: Project, session: Session, table: ExportTable, people_only: bool, progress: Progress
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path and content, in a fixed order. `table` is the dataset's."""
    if not table.report.rows:
        raise FivefoldError(f"There is no image to export yet. {table.report.summary}")
    unplaced = exists().where(dataset.is_included(people_only), holdout.awaits_split(session))
    if session.scalar(select(unplaced)):
        raise FivefoldError(
            "Some images have no split yet, because they are being imported or the project's disk "
            "is full. Try again when that is over."
        )
    stored: dict[int, str] = {}  # by image id, below the folder of its split
    for image_id, split, path, content in _image_files(project, session, people_only):
        stored[image_id] = path
        progress("Copying images", len(stored), table.report.counts["images"])
        yield f"{FOLDERS[split]}/{path}", content

    progress("Describing the dataset", 0, 0)
    columns = [FILE_NAME, *(replace(c, name=column_name(c.name)) for c in table.columns)]
    image_ids = session.scalars(
        select(Image.id)
        .join(ImageName)
        .where(dataset.is_included(people_only))
        .order_by(ImageName.file)
        .execution_options(yield_per=ROWS_AT_ONCE)
    )
    rows = ([stored[image_id], *row] for image_id, row in zip(image_ids, table.rows, strict=True))
    yield from _parquet_files(columns, rows)

    facts = load_facts(session, table.report, people_only)
    yield CARD, card.text(facts).encode()
    yield "croissant.json", croissant.text(facts, columns).encode()


def _image_files(
    project: Project, session: Session, people_only: bool
) -> Iterator[tuple[int, Split, str, bytes]]:
    """Yield each image's id, split, path and content, without its metadata.

    Files are named by content: an imported name may clash, or be illegal, on another disk.
    """
    images = session.execute(
        select(Image.id, Image.split, Image.sha256, Image.suffix, first_file_name())
        .where(dataset.is_included(people_only))
        .order_by(Image.sha256)
        .execution_options(yield_per=ROWS_AT_ONCE)
    )

    def copy(sha256: str, suffix: str) -> tuple[bytes, str]:
        return strip_metadata(read_original(project, sha256, suffix))

    problems, count = [], min(MAX_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(count) as threads:
        for batch in batches(images, 2 * count):
            copies = [threads.submit(copy, image.sha256, image.suffix) for image in batch]
            for (image_id, split, sha256, _, file), future in zip(batch, copies, strict=True):
                try:
                    content, suffix = future.result()
                except (OSError, BadFileError) as error:
                    problems.append(f"{file}: {getattr(error, 'strerror', None) or error}")
                if not problems:
                    # The Hub takes 10,000 files to a folder.
                    yield image_id, split, f"{sha256[:2]}/{sha256[:32]}{suffix}", content
            if len(problems) >= MAX_PROBLEMS:
                problems.append("There may be more.")
                break
    if problems:
        advice = "Put them back, or remove those images from the project. Nothing was exported."
        raise FivefoldError("\n".join(["These originals cannot be read:", *problems, advice]))


def _parquet_files(columns: Sequence[Column], rows: Iterator[Row]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each split's metadata file.

    Parquet states each column's type. In CSV, an empty column's would be guessed per split.
    """
    schema = pa.schema((column.name, _TYPES[column.kind]) for column in columns)
    split_column = schema.get_field_index("split")
    by_split: dict[Split, io.BytesIO] = {}
    with ExitStack() as stack:
        writers = {}
        for batch in batches(rows, 5 * ROWS_AT_ONCE):
            for split in Split:
                if cells := list(
                    zip(*(row for row in batch if row[split_column] == split), strict=True)
                ):
                    if split not in writers:
                        by_split[split] = io.BytesIO()
                        writer = parquet.ParquetWriter(by_split[split], schema)
                        writers[split] = stack.enter_context(writer)
                    writers[split].write_table(pa.table(list(map(list, cells)), schema=schema))
    for split, buffer in by_split.items():
        yield f"{FOLDERS[split]}/{METADATA}", buffer.getvalue()
