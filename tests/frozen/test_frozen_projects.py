"""Projects that earlier versions wrote. If one fails, mend the code and not the project."""

import csv
import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest
from sqlalchemy import func, select

from annotator.base import clock
from annotator.crowd.desk import dealing, disputes, ratings
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.report import report
from annotator.crowd.people import accounts
from annotator.exports import exporter
from annotator.features.extractor import Extractor
from annotator.images import image_files
from annotator.insights import stored
from annotator.intake.images import link_check
from annotator.overview.status import status
from annotator.project import Project
from annotator.project.trained_models import latest_model
from annotator.training.predictor import Predictor
from db.columns import Base
from tests.frozen import freeze
from tests.support import audits, crowd, record

FROZEN = sorted(path.parent for path in freeze.HERE.glob(f"*/{freeze.ARCHIVE}"))


@pytest.fixture(scope="module", params=FROZEN, ids=lambda folder: folder.name)
def frozen(request):
    return request.param


@pytest.fixture
def about(frozen):
    return json.loads((frozen / "about.json").read_text())


@pytest.fixture
def project(frozen, about, tmp_path, monkeypatch):
    """A copy, opened at the moment when it was frozen, so that no deadline has passed."""
    monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat(about["frozen_at"]))
    shutil.unpack_archive(frozen / freeze.ARCHIVE, tmp_path)
    with Project.open(tmp_path / "project") as opened:
        yield opened


def _rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_the_current_format_is_frozen():
    names = [folder.name for folder in FROZEN]
    assert freeze.current_revision() in names, "Run `python -m tests.frozen.freeze`."


def test_it_is_whole_and_exports_what_it_did(project, frozen, about, tmp_path):
    with project.read_as_stored() as session:
        for name, rows in about["rows"].items():
            count = select(func.count()).select_from(Base.metadata.tables[name])
            assert (name, session.scalar(count)) == (name, rows)
    for table in sorted(frozen.glob("*.csv")):
        exporter.export(project, exporter.Format(table.stem), tmp_path / table.name)
        then, now = (_rows(path) for path in (table, tmp_path / table.name))
        assert [row[: len(then[0])] for row in now] == then  # new columns come after those
    link_check.relink(project, Path(freeze.MADE_IN), tmp_path)
    for image in crowd.images(project):
        assert image_files.read_original(project, image.sha256, image.suffix)
        assert image_files.read_display(project, image.sha256)
    record.assert_state_follows(project)


def test_its_links_and_cookies_work_and_people_go_on_where_they_were(project, about):
    rater = accounts.signed_in(project, accounts.sign_in(project, about["link_secret"]))
    assert rater.name == accounts.signed_in(project, about["cookie"]).name == about["rater"]

    before = status(project).counts.ratings
    ratings.rate(project, rater, dealing.deal(project, rater).images[0].id, {1: 0.2, 2: 0.7})
    assert status(project).counts.ratings == before + 1

    (image_id,) = disputes.inbox(project, rater)
    (comment,) = disputes.view(project, rater, image_id).comments
    assert comment.text == "=1+1 stays text."
    disputes.answer(project, rater, image_id, {freeze.SKY: 0.3})
    assert disputes.inbox(project, rater) == []


def test_its_audit_can_be_undone_and_accepted_again(project):
    labelled, promise = audits.model_labelled(project), report(project).promise
    usable = [key for key in labelled if crowd.image(project, key).state != "unusable"]
    assert f"The model labelled {len(usable)} images" in promise
    sent_back = audits.live(project).sent_back
    acceptance.undo(project)
    assert audits.model_labelled(project) == []
    acceptance.accept(project, send_back=sent_back)
    assert (audits.model_labelled(project), report(project).promise) == (labelled, promise)


def test_its_features_and_model_are_used_as_they_are_and_a_retrain_follows(project, tmp_path):
    from annotator.training.retrain import retrain

    assert Extractor(project).missing() == []
    with project.read() as session:
        model = latest_model(session)
    for insight in (stored.MapLayout, stored.ActivationMaps, stored.CrossValidated):
        assert insight.load(project, model) is not None

    numbers = range(2000, 2008)
    new = freeze.write_images(tmp_path / "new", numbers)
    predicted = dict(Predictor(project).rows([new], on_problem=pytest.fail))
    for number in numbers:
        truth = (freeze.darkness(number) >= 0.5).tolist()
        assert [chance >= 0.5 for chance in predicted[f"{number}.png"]] == truth

    retrained = retrain(project).model
    assert retrained.feature_set_id == model.feature_set_id
    assert retrained.trained_on > model.trained_on
