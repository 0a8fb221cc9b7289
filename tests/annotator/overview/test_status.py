import pytest

from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, ratings
from annotator.crowd.finishing import audit_opening
from annotator.crowd.queue import rounds
from annotator.jobs import ledger
from annotator.overview import status
from annotator.training import round_news
from db.vocabulary import JobKind
from tests.support import audits, crowd

NEWS = round_news.announce(1, 1)


@pytest.fixture
def retrained(project):
    configure.change_settings(project, raters=1, round_size=1, rounds_ahead=0)
    crowd.add_rows(project, 300)
    audits.add_model(project)
    with ledger.running(project, JobKind.RETRAIN) as run, project.write() as session:
        rounds.open_round(session)
        run.finish(session, NEWS)
    assert status.last_retrain_summary(project) == NEWS
    return project


def test_a_retrain_is_no_news_once_an_audit_has_withdrawn_its_round(retrained):
    audit_opening.open_audit(retrained, 0.5)
    assert status.last_retrain_summary(retrained) is None


def test_nor_once_a_budget_or_an_admin_has_withdrawn_it(retrained):
    configure.change_settings(retrained, budget=0)
    assert status.last_retrain_summary(retrained) is None
    configure.change_settings(retrained, budget=None, round_size=3)
    with ledger.running(retrained, JobKind.RETRAIN) as run, retrained.write() as session:
        rounds.open_round(session)
        run.finish(session, f"Trained. {round_news.announce(1, 3)}")
    first, *others = audits.open_ids(retrained)
    decisions.set_aside(retrained, crowd.admin_of(retrained), others)
    assert status.last_retrain_summary(retrained) == "Trained. Round 1 is open, with 1 image to go."
    audits.import_labels(retrained, [first])
    assert status.last_retrain_summary(retrained) is None


def test_a_retrain_is_no_news_once_its_round_is_rated(retrained):
    (rater,) = crowd.team(retrained, 1)
    (card,) = dealing.deal(retrained, rater).images
    ratings.rate(retrained, rater, card.id, crowd.everything(retrained, 0))
    assert status.last_retrain_summary(retrained) is None
