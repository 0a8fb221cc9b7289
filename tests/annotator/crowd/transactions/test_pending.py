import pytest
from sqlalchemy import func, select

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions, exclusion
from annotator.crowd.desk import dealing, ratings
from annotator.crowd.desk.gold_and_examples import set_reference
from annotator.crowd.people import accounts
from annotator.crowd.record import stored_state
from annotator.crowd.transactions import pending
from annotator.exports import exporter
from annotator.worker import loop
from db.tables import Event, Image
from db.vocabulary import EventKind, ImageState, ReferenceUse
from tests.support import crowd
from tests.support.audits import FOGGY, SUNNY, rate_all
from tests.support.record import assert_state_follows

IMAGES, BATCH = 12, 4


@pytest.fixture
def rated(project, monkeypatch):
    """Three batches of images, each finished by the same two raters."""
    monkeypatch.setattr("annotator.project.project._GAP_SECONDS", 0)
    configure.change_settings(project, raters=2)
    rate_all(project, crowd.add_rows(project, IMAGES), sunny=lambda image_id: True)
    monkeypatch.setattr(stored_state, "BATCH_IMAGES", BATCH)
    return project


def count(project, image_state):
    return len(crowd.images(project, Image.state == image_state))


def change_and_die(project, monkeypatch, **changes):
    with monkeypatch.context() as patch:
        patch.setattr(pending, "apply", lambda *_: None)
        configure.change_settings(project, **changes)


def exclude(project):
    with project.read() as session:
        rater = accounts.find_user(session, "imported 0")
    return exclusion.set_excluded(project, crowd.admin_of(project), rater.id, True)


def add_and_reopen(project):
    configure.reopen_for(project, configure.add_attribute(project, "rainy").id)


def retire_and_bring_back(project):
    for retired in (True, False):
        configure.set_retired(project, FOGGY, retired)


def decide_all(project):
    decisions.decide_many(project, crowd.admin_of(project), range(1, IMAGES + 1), SUNNY, False)


@pytest.mark.parametrize(
    ("change", "result"),
    [
        (lambda project: configure.change_settings(project, raters=3), ImageState.OPEN),
        (exclude, ImageState.OPEN),
        (add_and_reopen, ImageState.OPEN),
        (retire_and_bring_back, ImageState.FINISHED),
        (decide_all, ImageState.FINISHED),
    ],
)
def test_no_transaction_of_a_wide_change_judges_more_than_a_batch(
    rated, monkeypatch, change, result
):
    judged, refresh = [], stored_state.refresh

    def noting(session, image_ids):
        if "judged" not in session.info:
            judged.append(session.info.setdefault("judged", set()))
        session.info["judged"].update(image_ids)
        return refresh(session, image_ids)

    monkeypatch.setattr(stored_state, "refresh", noting)
    change(rated)
    assert max(map(len, judged)) == BATCH
    assert count(rated, result) == len(set().union(*judged)) == IMAGES
    assert_state_follows(rated)


def test_an_exclusion_reports_on_every_batch(rated):
    effect = exclude(rated)
    assert (effect.images, effect.reopened, effect.finished) == (IMAGES, IMAGES, 0)


def test_people_rate_by_the_new_rule_at_once_and_the_worker_completes_a_change(rated, monkeypatch):
    (rater,) = crowd.team(rated, 1)
    *_, last = crowd.add_rows(rated, 1)
    rate_all(rated, [last], raters=[0])
    change_and_die(rated, monkeypatch, raters=3)
    assert crowd.image(rated, last).ratings_needed == 2

    image_id = dealing.deal(rated, rater).images[0].id
    ratings.rate(rated, rater, image_id, {SUNNY: 1, FOGGY: 0})
    assert crowd.consensus(rated, image_id)["sunny"].raters == 3
    assert pending.has_any(rated)
    loop.do_chores(rated)
    assert count(rated, ImageState.FINISHED) == 1
    assert_state_follows(rated)


def test_a_dataset_never_mixes_the_old_rule_with_the_new(rated, monkeypatch):
    change_and_die(rated, monkeypatch, raters=3)
    with monkeypatch.context() as patch:  # as if the change came just before the snapshot
        patch.setattr(pending, "recompute_stale", lambda *_: None)
        with pytest.raises(FivefoldError, match="8 images to go"):
            exporter.describe(rated, exporter.Format.DATASET, people_only=True)
    assert exporter.describe(rated, exporter.Format.DATASET).rows == 0


def test_the_budget_holds_after_every_batch(rated, monkeypatch):
    change_and_die(rated, monkeypatch, raters=3, budget=2 * IMAGES + 7)
    promised = []

    def note(*_):
        promised.append(sum(i.ratings_given + i.ratings_needed for i in crowd.images(rated)))

    pending.recompute_stale(rated, progress=note)
    note()
    assert len(promised) > 2
    assert 2 * IMAGES < max(promised) <= 2 * IMAGES + 7


def test_disputes_that_fall_due_together_hold_up_no_rater(rated, pass_time):
    people = crowd.team(rated, 2)
    for _ in range(IMAGES):
        crowd.rate(rated, raters=people, sunny=[0, 1])
    pass_time(days=4)
    dealing.deal(rated, people[0])
    assert len(crowd.images(rated, Image.due_at.is_not(None))) == IMAGES - BATCH
    pending.meet_deadlines(rated)
    assert crowd.images(rated, Image.due_at.is_not(None)) == []


def test_a_clash_with_gold_in_the_last_batch_refuses_the_whole_decision(rated):
    admin = crowd.admin_of(rated)
    set_reference(rated, admin, IMAGES, ReferenceUse.GOLD, {SUNNY: 1, FOGGY: 0})
    with pytest.raises(FivefoldError, match="gold image"):
        decide_all(rated)
    with rated.read() as session:
        assert session.scalar(select(func.count()).where(Event.kind == EventKind.DECIDED)) == 2


def test_an_image_that_was_removed_meanwhile_does_not_stop_a_ruling(rated):
    decisions.set_aside(rated, crowd.admin_of(rated), [1, IMAGES + 1])
    assert count(rated, ImageState.UNUSABLE) == 1
