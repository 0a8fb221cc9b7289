"""The Python API, for notebooks and scripts. `docs/python.md` shows it in use."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import pandas as pd

from annotator.base.errors import FivefoldError
from annotator.base.paths import AnyPath, expand_home
from annotator.base.terminal import progress_bar
from annotator.crowd.admin import configure
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.report import report
from annotator.exports import dataframes, exporter
from annotator.exports.exporter import ExportReport, Format
from annotator.features.backbone_check import checked_settings
from annotator.intake import images, labels, ratings
from annotator.intake.images import ImageReport
from annotator.intake.tables import TableReport
from annotator.overview.status import Status, status
from annotator.project import Project
from annotator.project.attributes import DEFAULT_ATTRIBUTES
from annotator.project.settings import Settings
from annotator.training.finishing import take_next_step
from annotator.training.predictor import Predictor
from annotator.upkeep.backup import BackupReport, back_up

__all__ = ["Fivefold", "FivefoldError"]


class Fivefold:
    """One project. Each method does what the command of that name does, even beside a server."""

    def __init__(self, project: Project) -> None:
        """Use `create` or `open`."""
        self._project = project

    @classmethod
    def create(
        cls,
        folder: AnyPath,
        attributes: Sequence[str] = DEFAULT_ATTRIBUTES,
        *,
        database: str | None = None,
        **settings: object,
    ) -> Self:
        """Create a project, with any settings by name, such as `raters=3` or `backbone="fast"`.

        `database` is the URL of an empty PostgreSQL database, for its rows.
        """
        if isinstance(attributes, str):
            raise FivefoldError(f"Give the attributes as a list: {attributes.split(',')}.")
        checked = checked_settings(Settings(), settings, expand_home(folder))
        return cls(Project.create(expand_home(folder), attributes, checked, database))

    @classmethod
    def open(cls, folder: AnyPath) -> Self:
        return cls(Project.open(expand_home(folder)))

    def close(self) -> None:
        self._project.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Fivefold.open({str(self._project.folder)!r})"

    @property
    def attributes(self) -> list[str]:
        return [attribute.name for attribute in self._project.attributes()]

    def configure(self, **settings: object) -> None:
        """Change settings by name. Images are judged again if the rules changed."""
        checked = checked_settings(self._project.settings(), settings, self._project.folder)
        configure.change_settings(self._project, **checked.model_dump(include=set(settings)))

    def add_images(
        self,
        *paths: AnyPath,
        prefix: str = "",
        group_pattern: str | None = None,
        groups_from_folders: bool = False,
        labels_from_folders: bool = False,
        link: bool = False,
        restore_removed: bool = False,
        zip_encoding: str = "",
    ) -> ImageReport:
        """Add folders, archives or files. Unreadable ones are in the report's `problems`."""
        with progress_bar() as progress:
            return images.add_images(
                self._project,
                [expand_home(path) for path in paths],
                prefix=prefix,
                group_pattern=group_pattern,
                groups_from_folders=groups_from_folders,
                labels_from_folders=labels_from_folders,
                link=link,
                restore_removed=restore_removed,
                zip_encoding=zip_encoding,
                progress=progress,
            )

    def add_ratings(
        self,
        table: AnyPath | pd.DataFrame,
        *,
        prefix: str = "",
        scale: str = "",
        missing: str | float = "",
        blanks_as_zero: bool = False,
    ) -> TableReport:
        """Add ratings made elsewhere.

        The table has `file`, `rater` and a column per attribute; or `attribute` and `strength`.
        """
        return self._add(ratings.add_ratings, table, prefix, scale, missing, blanks_as_zero)

    def add_labels(
        self,
        table: AnyPath | pd.DataFrame,
        *,
        prefix: str = "",
        scale: str = "",
        missing: str | float = "",
        blanks_as_zero: bool = False,
    ) -> TableReport:
        """Add labels or strengths that are already agreed: `file` and a column per attribute."""
        return self._add(labels.add_labels, table, prefix, scale, missing, blanks_as_zero)

    def retrain(self, *, open_round: bool = True) -> str:
        """Compute missing features, train, and open the next round. Returns a summary."""
        from annotator.training.retrain import retrain_isolated

        with progress_bar() as progress:
            return retrain_isolated(self._project, open_round=open_round, progress=progress)

    def finish_auto(self, max_error: float | None = None, *, whole_test: bool = False) -> str:
        """Take the next step towards a finished dataset, and say what came of it. Never accepts."""
        with progress_bar() as progress:
            step = take_next_step(
                self._project, max_error, whole_test=whole_test, isolated=True, progress=progress
            )
        return step or self._audit_summary()

    def accept(self, *, send_back: Sequence[str] = ()) -> str:
        """Accept the rated audit, but for the attributes in `send_back`. Returns the promise."""
        names = [send_back] if isinstance(send_back, str) else send_back
        with progress_bar() as progress:
            attribute_ids = self._project.attribute_ids(names)
            acceptance.accept(self._project, progress=progress, send_back=attribute_ids)
        return self._audit_summary()

    def status(self) -> Status:
        """The project's counts, the raters' agreement and the model's scores."""
        return status(self._project)

    def dataset(self, *, people_only: bool = False) -> pd.DataFrame:
        """The labels and strengths, in a row per name of a finished image."""
        return dataframes.load_dataframe(self._project, Format.DATASET, people_only=people_only)

    def ratings(self, *, long: bool = False) -> pd.DataFrame:
        """The ratings, in a row per image, rater and stage; if `long`, per attribute too."""
        wide = dataframes.load_dataframe(self._project, Format.RATINGS)
        return dataframes.to_long_form(wide) if long else wide

    def predictions(self) -> pd.DataFrame:
        """The latest model's probabilities, in a row per name of every image."""
        return dataframes.load_dataframe(self._project, Format.PREDICTIONS)

    def predict(self, *paths: AnyPath, zip_encoding: str = "") -> pd.DataFrame:
        """The latest model's probabilities for any folders, zips or files.

        A warning says what was left out.
        """
        problems: list[str] = []
        try:
            with progress_bar() as progress:
                predictor = Predictor(self._project, zip_encoding)
                rows = predictor.rows(
                    [expand_home(path) for path in paths], problems.append, progress
                )
                records = [(file, *probabilities) for file, probabilities in rows]
                problems += predictor.notes
        finally:
            if problems:
                warnings.warn("\n".join(problems), stacklevel=2)
        types = {"file": "string"} | dict.fromkeys(predictor.names, "Float64")
        return pd.DataFrame(records, columns=list(types)).astype(types)

    def queue(self) -> pd.DataFrame:
        """The images that are open for rating, in their order."""
        return dataframes.load_dataframe(self._project, Format.QUEUE)

    def export(
        self, out: AnyPath, format: str = Format.DATASET, *, people_only: bool = False
    ) -> ExportReport:
        """Write one of the formats to `out`, and its manifest beside it."""
        if format not in list(Format):
            raise FivefoldError(f'There is no format "{format}". Use {", ".join(Format)}.')
        with progress_bar() as progress:
            return exporter.export(
                self._project,
                Format(format),
                expand_home(out),
                people_only=people_only,
                progress=progress,
            )

    def backup(self, out: AnyPath) -> BackupReport:
        """Make a consistent copy in a new folder, which `open` opens like any project."""
        with progress_bar() as progress:
            return back_up(self._project, expand_home(out), progress)

    def _audit_summary(self) -> str:
        current = report(self._project)
        return " ".join([current.summary, *current.warnings]) if current else "There is no audit."

    def _add(
        self,
        add: Callable[..., TableReport],
        table: AnyPath | pd.DataFrame,
        prefix: str,
        scale: str,
        missing: str | float,
        blanks_as_zero: bool,
    ) -> TableReport:
        with tempfile.TemporaryDirectory() as folder, progress_bar() as progress:
            if isinstance(table, pd.DataFrame):
                path = Path(folder, "DataFrame.csv")
                dataframes.write_for_import(table, path)
            else:
                path = expand_home(table)
            return add(
                self._project,
                path,
                prefix=prefix,
                scale=scale,
                missing=str(missing),
                blanks_as_zero=blanks_as_zero,
                progress=progress,
            )
