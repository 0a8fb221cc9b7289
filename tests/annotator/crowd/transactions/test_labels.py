from pathlib import Path

import pytest
from sqlalchemy import func, select

import annotator
from annotator.crowd.admin import configure
from annotator.crowd.record.model_labels import is_model_labelled
from annotator.crowd.transactions import change_labels, pending, read_labels
from db.tables import Consensus, Image
from db.vocabulary import AttributeStatus, ImageState
from tests.support import crowd


@pytest.mark.both_databases
@pytest.mark.parametrize(
    "query", [select(Consensus.label), select(Image.id).where(is_model_labelled())]
)
def test_labels_cannot_be_read_without_bringing_them_up_to_date(project, query):
    with project.read() as session:
        for execute in (session.execute, session.connection().execute):
            with pytest.raises(RuntimeError, match=r"crowd\.transactions"):
                execute(query)
    with read_labels(project) as session:
        assert session.execute(query).all() == []


def test_a_reader_finds_a_dispute_moved_on_once_its_time_is_up(project, pass_time):
    configure.change_settings(project, raters=2)
    crowd.rate(project, raters=crowd.team(project, 2), sunny=[0, 1])
    pass_time(days=4)
    with read_labels(project) as session:
        assert AttributeStatus.NEEDS_DECISION in session.scalars(select(Consensus.standing)).all()


def test_a_change_begins_with_what_an_earlier_one_left_undone(project, monkeypatch):
    monkeypatch.setattr("annotator.crowd.record.stored_state.BATCH_IMAGES", 1)
    for _ in range(3):
        crowd.rate(project, sunny=[1] * 5)
    with monkeypatch.context() as patch:
        patch.setattr(pending, "apply", lambda *_: None)
        configure.change_settings(project, raters=6)
    assert pending.has_any(project)
    with change_labels(project) as session:
        assert session.scalar(select(func.count()).where(Image.state == ImageState.FINISHED)) == 0


def test_only_these_modules_read_labels_as_they_are_stored():
    source = Path(annotator.__file__).parent
    found = {file for file in source.rglob("*.py") if "read_as_stored(" in file.read_text("utf-8")}
    assert {file.relative_to(source).as_posix() for file in found} == {
        "project/project.py",
        "crowd/transactions/labels.py",
        "crowd/transactions/pending.py",
        "crowd/queue/holdout.py",  # to learn whether a draw is due, which then looks again
    }
