"""Importing ratings that were made elsewhere: `file,rater,<attribute>...`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.attributes import RATINGS_COLUMNS
from annotator.crowd import accounts, ratings, rules
from annotator.errors import FivefoldError
from annotator.intake.cells import Row
from annotator.intake.matching import FileIndex
from annotator.intake.staging import Conflicts, Entry, Staged, reconcile, short_write
from annotator.intake.tables import TableReport, read_table
from annotator.progress import Progress, unwatched
from annotator.project import Project
from annotator.spreadsheet import unescape_text
from annotator.text import clean_name, counted, fold
from db.tables import Rating, Strength, User
from db.vocabulary import Stage

Strengths = dict[int, int]  # millionths, by attribute id


class _Rater(NamedTuple):
    name: str
    key: str  # the person's folded name, even where the row gives their pseudonym
    by_pseudonym: bool


@dataclass(frozen=True)
class _RatingRow(Entry):
    rater: _Rater
    stage: Stage
    strengths: Strengths
    at: datetime | None
    seconds: float | None

    @property
    def author(self) -> tuple[str, Stage]:
        return self.rater.key, self.stage


def add_ratings(
    project: Project,
    path: Path,
    *,
    prefix: str = "",
    scale: str = "",
    progress: Progress = unwatched,
) -> TableReport:
    """Import every rating of a table, or none if it has a bad row. The report counts ratings."""
    names = {attribute.id: attribute.name for attribute in project.require_attributes()}
    table = read_table(path, scale)
    notes = table.use(names.values(), RATINGS_COLUMNS)
    if "rater" not in table.headings:
        raise table.refusal(
            'there is no "rater" column. Add one, or import labels that are already agreed '
            "with `fivefold add-labels`."
        )
    columns = {key: fold(name) for key, name in names.items() if fold(name) in table.headings}
    reader = _Reader(project, columns, FileIndex(project, prefix))
    added = unchanged = empty = 0
    conflicts = Conflicts()

    with Staged[_RatingRow]() as staged:
        for row in table.parse(reader.read, progress):
            if row.strengths:
                staged.add(row)
            else:
                empty += 1
        staged.reject_repeats(table, lambda row: row.strengths, lambda row: row.author)
        table.raise_faults()

        for batch in staged.batches(len(names), "Adding ratings", progress):
            rows = [row for image in batch.values() for row in _merged(image, names, conflicts)]
            with project.read() as session:
                past = _load_past(session, batch)
            if new := [row for row in rows if not _is_known(row, past)]:
                with short_write(project) as session:
                    _store(session, new)
            added, unchanged = added + len(new), unchanged + len(rows) - len(new)

    if empty:
        notes.append(f"Passed over {counted(empty, 'row')} without any strength.")
    return TableReport(added, unchanged, notes + conflicts.notes())


class _Reader:
    def __init__(self, project: Project, columns: Mapping[int, str], files: FileIndex) -> None:
        self._project, self._columns, self._files = project, columns, files
        self._raters: dict[str, _Rater] = {}

    def read(self, row: Row) -> _RatingRow:
        image_id, file = self._files.find(row)
        given = {key: row.strength(column) for key, column in self._columns.items()}
        return _RatingRow(
            row.number,
            image_id,
            file,
            rater=self._rater(row),
            stage=_stage(row),
            strengths={key: rules.to_millionths(s) for key, s in given.items() if s is not None},
            at=row.time("time"),
            seconds=row.amount("seconds"),
        )

    def _rater(self, row: Row) -> _Rater:
        cell = row.required("rater")
        if cell not in self._raters:
            try:
                name = clean_name(unescape_text(cell), "a rater")
            except FivefoldError as error:
                raise row.bad("rater", "which cannot be a name", str(error)) from None
            with self._project.read() as session:
                user = accounts.find_user(session, name)
            key = user.folded_name if user else fold(name)
            self._raters[cell] = _Rater(name, key, by_pseudonym=key != fold(name))
        return self._raters[cell]


def _stage(row: Row) -> Stage:
    try:
        return Stage(row.cells.get("stage", "").casefold() or Stage.BLIND)
    except ValueError:
        raise row.bad(
            "stage", "which is not a stage", 'Write "blind" or "revised", or delete the column.'
        ) from None


def _merged(
    rows: list[_RatingRow], names: Mapping[int, str], conflicts: Conflicts
) -> Iterator[_RatingRow]:
    """One image's rows, as one rating per rater and stage."""
    by_author = defaultdict(list)
    for row in rows:
        by_author[row.author].append(row)
    unset: set[int] = set()
    for same_author in by_author.values():
        strengths, conflicting = reconcile([row.strengths for row in same_author])
        unset |= conflicting
        if strengths:
            yield replace(same_author[0], strengths=strengths)
    if unset:
        conflicts.add(rows, [names[key] for key in sorted(unset)])


# By image id and rater's key, then by stage: what stood after each answer, oldest first.
_Past = Mapping[tuple[int, str], Mapping[Stage, list[Strengths]]]


def _load_past(session: Session, image_ids: Collection[int]) -> _Past:
    query = (
        select(Rating.id, Rating.image_id, User.folded_name, Rating.stage)
        .add_columns(Strength.attribute_id, Strength.millionths)
        .select_from(Rating)
        .join(User)
        .join(Strength)
        .where(Rating.image_id.in_(list(image_ids)))
        .order_by(Rating.id)
    )
    past: defaultdict[tuple[int, str], dict[Stage, list[Strengths]]] = defaultdict(dict)
    rows = session.execute(query).all()
    for (_, image_id, rater, stage), given in groupby(rows, itemgetter(0, 1, 2, 3)):
        states = past[image_id, rater].setdefault(stage, [{}])
        states.append(states[-1] | {key: millionths for *_, key, millionths in given})
    return past


def _is_known(row: _RatingRow, past: _Past) -> bool:
    by_stage = past.get((row.image_id, row.rater.key), {})
    if row.rater.by_pseudonym:
        # It is from one of our exports, and a stale one must not undo a later change.
        states = [state for of_stage in by_stage.values() for state in of_stage]
    else:
        states = by_stage.get(row.stage, [])[-1:]
    return any(row.strengths.items() <= state.items() for state in states)


def _store(session: Session, rows: list[_RatingRow]) -> None:
    users = {
        rater: accounts.find_user(session, rater.name) or accounts.add_user(session, rater.name)
        for rater in dict.fromkeys(row.rater for row in rows)
    }
    new = [
        ratings.NewRating(
            row.image_id,
            users[row.rater].id,
            row.strengths,
            row.stage,
            at=row.at,
            seconds=row.seconds,
            imported=True,
        )
        for row in rows
    ]
    ratings.store(session, new)
