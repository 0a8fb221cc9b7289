"""Applying the latest model to any images. Nothing of them enters the project."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from sqlalchemy import select

from annotator.crowd import rules
from annotator.decoding import FORMATS, BadFileError
from annotator.errors import FivefoldError
from annotator.exports import destination
from annotator.exports.predictions import WrittenPredictions, write_predictions
from annotator.intake.pictures import read_pictures
from annotator.intake.sources import open_sources
from annotator.jobs.features import Extractor
from annotator.progress import Progress, unwatched
from annotator.project import Project
from annotator.trained import WEIGHTS_FILE, Predictions, latest_model
from db.batches import batches
from db.tables import FeatureSet, Image

AT_ONCE = 32  # pictures in memory


class Predictor:
    """The latest model, with the attributes as they are now.

    Attributes:
        names: Of the attributes in use, which are the columns of each row.
        unlearnt: Those that came after the model, or that nobody had rated. They get NaN.
    """

    def __init__(self, project: Project) -> None:
        with project.read() as session:
            if (trained := latest_model(session)) is None:
                raise FivefoldError(
                    "No model has been trained yet. Rate some images, then run `fivefold retrain`."
                )
            self._feature_set = session.get_one(FeatureSet, trained.feature_set_id)
        from learning.models.model import Model, UnreadableModelError  # brings in torch

        try:
            self._model = Model.load(project.models_folder / trained.folder / WEIGHTS_FILE)
        except UnreadableModelError as error:
            raise FivefoldError(str(error)) from error
        self._project, self._extractor = project, Extractor(project)
        self._exported = WrittenPredictions(Predictions.load(project, trained))
        self._learnt = np.array(trained.details["attribute_ids"])
        attributes = project.attributes()
        self._attribute_ids = [attribute.id for attribute in attributes]
        self.names = [attribute.name for attribute in attributes]
        self.unlearnt = [each.name for each in attributes if each.id not in self._learnt]

    def rows(
        self,
        paths: Sequence[Path],
        on_problem: Callable[[str], None],
        progress: Progress = unwatched,
    ) -> Iterator[tuple[str, list[float]]]:
        """Each readable image's `file`, and its probabilities as the export would give them."""
        own, readable = self._own_images(paths, progress), False
        pictures = read_pictures(paths, on_problem, lambda _, *at: progress("Predicting", *at))
        for batch in batches(pictures, AT_ONCE):
            fresh = self._apply([picture for file, picture in batch if file not in own])
            for file, _ in batch:
                known = self._exported.millionths(own[file]) if file in own else next(fresh)
                yield file, [known.get(key, math.nan) / rules.FULL for key in self._attribute_ids]
            readable = True
        if not readable:
            raise FivefoldError("None of the images can be read, so there is nothing to predict.")

    def write(
        self,
        paths: Sequence[Path],
        out: Path,
        on_problem: Callable[[str], None],
        progress: Progress = unwatched,
    ) -> int:
        """In the `predictions` format, whole or not at all. Returns the number of rows."""
        written = 0

        def rows() -> Iterator[tuple[str, list[float]]]:
            nonlocal written
            for row in self.rows(paths, on_problem, progress):
                written += 1
                yield row

        write_predictions(_checked(self._project, out), self.names, rows())
        return written

    def _apply(self, pictures: Sequence[Picture.Image]) -> Iterator[dict[int, int]]:
        """Millionths by attribute id, for each picture."""
        if not pictures:
            return iter([])
        found = self._model.predict(self._extractor.embed(pictures, self._feature_set))
        places = np.arange(len(pictures))
        written = WrittenPredictions(Predictions(places, self._learnt, **vars(found)))
        return map(written.millionths, places.tolist())

    def _own_images(self, paths: Sequence[Path], progress: Progress) -> dict[str, int]:
        """The ids of the images that the export has probabilities for, by `file`.

        Computed again, they could differ in the last digit. An import would then take them for
        people's labels, since it knows the model's own by their exact values.
        """
        ids: dict[str, int | None] = {}
        with open_sources(paths) as sources:
            total = sum(len(source.entries) for source in sources)
            entries = ((source, entry) for source in sources for entry in source.entries)
            for number, batch in enumerate(batches(entries, AT_ONCE)):
                progress("Looking for the project's own images", number * AT_ONCE, total)
                with self._project.read() as session:
                    for source, entry in batch:
                        with suppress(BadFileError):  # reported when it is read as a picture
                            sha256 = hashlib.sha256(source.read(entry)).hexdigest()
                            found = session.scalar(select(Image.id).filter_by(sha256=sha256))
                            ids.setdefault(entry.file, found)
        return {file: key for file, key in ids.items() if key and self._exported.covers(key)}


def _checked(project: Project, out: Path) -> Path:
    """A shell's `*.jpg` with no OUT after it would otherwise cost the last image."""
    is_image = any(out.suffix.lower() in suffixes for suffixes in FORMATS.values())
    if is_image or destination.is_zip(out):
        raise FivefoldError(
            f"{out} is no CSV file. Name the images first and the file to write last, "
            "such as predictions.csv."
        )
    return destination.for_csv(project, out)
