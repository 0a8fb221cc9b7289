"""Reading images as the model would see them, without importing them."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image as Picture

from annotator.decoding import BadFileError, decode
from annotator.intake.sources import Entry, Source, open_sources
from annotator.progress import Progress, unwatched
from db.batches import batches


def read_pictures(
    paths: Sequence[Path], on_problem: Callable[[str], None], progress: Progress = unwatched
) -> Iterator[tuple[str, Picture.Image]]:
    """Each image in these folders, zips and files: its `file`, and its display copy in RGB.

    `on_problem` hears of every file that is left out, and why. No name is given twice.
    """
    with open_sources(paths) as sources, ThreadPoolExecutor(os.cpu_count()) as cores:
        done, total = 0, sum(len(source.entries) for source in sources)
        given: set[str] = set()
        for source in sources:
            for problem in source.problems():
                on_problem(problem)
            for batch in batches(source.entries, 32):
                progress("Reading images", done, total)
                outcomes = cores.map(partial(_picture, source), batch)
                for entry, outcome in zip(batch, outcomes, strict=True):
                    if entry.file in given:
                        outcome = "has the name of an earlier file. Give it on its own."
                    if isinstance(outcome, str):
                        on_problem(source.about(entry.file, outcome))
                    else:
                        given.add(entry.file)
                        yield entry.file, outcome
                done += len(batch)


def _picture(source: Source, entry: Entry) -> Picture.Image | str:
    try:
        display = decode(source.read(entry)).display_copy()
        return Picture.open(io.BytesIO(display)).convert("RGB")
    except BadFileError as error:
        return str(error)
