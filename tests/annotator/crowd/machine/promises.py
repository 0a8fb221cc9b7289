"""What must hold after every step, judged by a diary of what people were told was saved."""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from statistics import mean, variance
from unittest.mock import DEFAULT, patch

import pytest
from sqlalchemy import func, select

from annotator.base.errors import FivefoldError
from annotator.crowd.record.audits import half_written_audit
from annotator.crowd.record.eligibility import is_active_skip_or_report
from annotator.crowd.transactions import pending, read_complete_labels
from annotator.exports.formats import dataset
from annotator.project.attributes import load_attribute_ids
from annotator.project.settings import load_settings
from db.tables import (
    AuditStep,
    Consensus,
    Event,
    Image,
    ImportedLabel,
    Rating,
    StaleImage,
    Strength,
    User,
)
from db.vocabulary import DISPUTED
from tests.support import oracle, record

RECORD = (Rating, Strength, ImportedLabel, Event, AuditStep)


@dataclass
class Cell:
    """One attribute of one image. Strengths are fractions, by the rater's name."""

    blind: dict = field(default_factory=dict)
    revised: dict = field(default_factory=dict)
    decision: bool | None = None
    settled_early: bool = False


class Diary:
    def __init__(self):
        self.cells = defaultdict(Cell)  # by image id and attribute id
        self.excluded = set()  # names
        self.passed = set()  # (name, image id)
        self.rows = set()  # of the record, after the last step

    def counted(self, cell_id):
        latest = self.cells[cell_id].blind | self.cells[cell_id].revised
        return [strength for name, strength in latest.items() if name not in self.excluded]

    def assert_new_to(self, name, hand):
        """Nobody is dealt an image twice, but for an attribute that they have yet to rate."""
        assert len({card.id for card in hand}) == len(hand)
        for card in hand:
            assert name not in self.excluded
            assert (name, card.id) not in self.passed
            assert not any(name in self.cells[card.id, each].blind for each in card.attribute_ids)


@contextmanager
def budget_kept(write):
    """In place of `write()`: a transaction that opens an image must end within the budget."""
    queued = select(Image.id).where(Image.round.is_not(None))
    with write() as session:
        before = set(session.connection().scalars(queued))
        yield session
        budget = load_settings(session).budget
        if budget is not None and set(session.scalars(queued)) - before:
            promised = select(func.sum(Image.ratings_given + Image.ratings_needed))
            assert session.scalar(promised) <= budget


def check(project, diary):
    """Returns the pairs of status and source that the project has now."""
    with project.read_as_stored() as session:
        rows = session.connection().execute
        images = {row.id: row for row in rows(select(Image.id, Image.state, Image.split))}
        cells = {(c.image_id, c.attribute_id): c for c in rows(select(Consensus.__table__))}
        by_model = {image_id for (image_id, _), cell in cells.items() if cell.source == "model"}
        waiting = set(session.scalars(select(StaleImage.image_id)))
        half_done = bool(waiting or half_written_audit(session))
        waiting |= by_model if half_written_audit(session) else set()

        on_record = {(table, *row) for table in RECORD for row in rows(select(table.__table__))}
        assert diary.rows <= on_record
        diary.rows = on_record

        passes = select(User.name, Event.image_id).join(Event).where(is_active_skip_or_report())
        assert sorted(rows(passes)) == sorted(diary.passed)

        assert not any(images[image_id].split == "test" for image_id in by_model)

        settings, attribute_ids = load_settings(session), load_attribute_ids(session)
        for cell_id in ((i, a) for i in images.keys() - waiting for a in attribute_ids):
            _check_cell(cells.get(cell_id), diary.cells[cell_id], diary.counted(cell_id), settings)

        if not half_done:
            _check_dataset(
                dataset.load_table(session, people_only=False), images, cells, attribute_ids
            )
    if half_done:
        _check_export_is_refused(project)
    record.assert_state_follows(project, spared=waiting)
    return {(cell.standing, cell.source) for cell in cells.values()}


def _check_export_is_refused(project):
    """The pending work is left undone, so that later steps meet it too."""
    with (
        patch.multiple(pending, recompute_stale=DEFAULT, meet_deadlines=DEFAULT),
        pytest.raises(FivefoldError, match="Try again in a moment"),
        read_complete_labels(project),
    ):
        pass


def _check_cell(stored, noted, strengths, settings):
    enough = len(strengths) >= settings.raters
    if stored is None:
        assert not enough
        assert noted.decision is None
        return
    if stored.source in ("imported", "model"):
        assert not enough
        assert noted.decision is None
        assert stored.source == "imported" or not strengths
        return

    assert stored.raters == len(strengths)
    assert stored.strength == (float(mean(strengths)) if strengths else None)
    assert stored.variance == (float(variance(strengths)) if len(strengths) > 1 else None)
    rule = Fraction(str(settings.variance_threshold)), settings.variance_alone
    fails = settings.raters > 1 and oracle.is_disputed(strengths, *rule)
    if noted.decision is not None:
        assert (stored.source, stored.label) == ("admin", noted.decision)
    elif not enough and noted.settled_early and strengths:
        assert (stored.source, stored.label) == ("admin", oracle.label(strengths))
    elif not enough:
        assert stored.standing == "rating"
    elif stored.standing in DISPUTED:  # extra raters and a discussion run their course
        assert fails or stored.standing != "needs_decision"
    else:
        assert stored.label == oracle.label(strengths)
        assert stored.source in (["undiscussed"] if fails else ["crowd", "discussion"])
        assert settings.accept_undiscussed or not fails


def _check_dataset(sheet, images, cells, attribute_ids):
    labels = defaultdict(dict)
    for (image_id, attribute_id), cell in cells.items():
        labels[image_id][attribute_id] = cell.label
    finished = {
        f"{image_id}.jpg": [known.get(attribute_id) for attribute_id in attribute_ids]
        for image_id, known in labels.items()
        if None not in known.values() and images[image_id].state != "unusable"
    }
    exported = [(file, rest[: 3 * len(attribute_ids) : 3]) for file, *rest in sheet.rows]
    assert sorted(exported) == sorted(finished.items())
