import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions, exclusion, timeline
from annotator.crowd.desk import dealing, disputes, ratings, stuck
from annotator.crowd.desk.wait_reasons import WaitReason
from annotator.exports.exporter import Format, describe
from annotator.intake.labels import add_labels
from annotator.overview.status import status
from db.vocabulary import AttributeStatus
from tests.support.crowd import add_rows, admin_of, by_id, consensus, image, images, rate, team


@pytest.fixture
def five(project):
    return team(project, 5)


@pytest.fixture
def admin(project):
    return admin_of(project)


def test_disputes_are_listed_by_doubt_and_can_be_decided_together(project, admin):
    clearer = rate(project, sunny=[0.2, 0.2, 1, 1, 1])
    toss_up = rate(project, sunny=[0.1, 0.1, 0.45, 0.9, 0.9])
    assert disputes.images_with_status(project, admin, AttributeStatus.NEEDS_DECISION) == [
        toss_up,
        clearer,
    ]
    assert decisions.decide_by_the_mean(project, admin, [clearer, toss_up]) == 2
    assert [consensus(project, image_id)["sunny"].label for image_id in (clearer, toss_up)] == [
        True,
        False,
    ]
    assert consensus(project, clearer)["foggy"].source == "crowd"


def test_reopening_withdraws_a_decision_and_asks_the_raters_again(project, five, admin):
    image_id = rate(project, raters=five, sunny=[0, 0, 1, 1, 1])
    for rater in five:
        disputes.answer(project, rater, image_id, by_id(project, sunny=0.9))
    decisions.decide(project, admin, image_id, by_id(project, sunny=False))
    decisions.reopen(project, admin, [image_id], [1])
    for rater in five:
        assert disputes.inbox(project, rater) == [image_id]
        disputes.answer(project, rater, image_id, by_id(project, sunny=0.9))
    sunny = consensus(project, image_id)["sunny"]
    assert (sunny.label, sunny.source) == (True, "discussion")


def test_reopening_an_image_that_was_settled_early_returns_it_to_the_queue(project, admin):
    image_id = rate(project, sunny=[1, 1])
    assert decisions.settle(project, admin, [image_id]) == 1
    decisions.reopen(project, admin, [image_id], [1, 2])
    assert image(project, image_id).ratings_needed == 3


def test_a_settled_dispute_takes_no_more_answers(project, five):
    image_id = rate(project, raters=five, sunny=[0, 0, 1, 1, 1])
    for rater in five:
        disputes.answer(project, rater, image_id, by_id(project, sunny=0.5))
    disputes.answer(project, five[4], image_id, by_id(project, sunny=0.5))  # a retry
    with pytest.raises(FivefoldError, match="this one is over"):
        disputes.answer(project, five[0], image_id, by_id(project, sunny=0))


def test_a_dispute_that_a_setting_made_moot_starts_afresh_if_it_returns(project, five):
    configure.change_settings(project, raters=2)
    image_id = rate(project, sunny=[0, 1])
    assert consensus(project, image_id)["sunny"].standing == "needs_decision"
    configure.change_settings(project, raters=5)
    rate(project, image_id, five, sunny=[0, 1, 1])
    assert disputes.inbox(project, five[0]) == [image_id]


def test_two_raters_set_an_image_aside_and_the_admin_can_overrule_them(project, five, admin):
    (image_id,) = add_rows(project, 1)
    for rater, state in zip(five, ["open", "unusable"], strict=False):
        dealing.deal(project, rater)
        ratings.skip(project, rater, image_id, unusable=f"Blank, says {rater.name}")
        assert image(project, image_id).state == state
    (item,) = stuck.reported_images(project)
    assert item.why == "Reported: Blank, says rater 1; Blank, says rater 2"
    decisions.restore(project, admin, [image_id])
    assert stuck.reported_images(project) == []
    assert [len(dealing.deal(project, rater).images) for rater in five] == [0, 0, 1, 1, 1]


def test_a_rater_who_stays_away_makes_images_stuck(project, five, pass_time):
    rate(project, raters=five, sunny=[1] * 4)
    assert stuck.stuck_images(project) == []
    pass_time(days=3, minutes=1)
    (item,) = stuck.stuck_images(project)
    assert item.why.endswith("nobody is left to rate it. Away for over 3 days: 1 rater.")
    dealing.deal(project, five[4])
    assert stuck.stuck_images(project) == []


def test_excluding_a_rater_reopens_their_images_and_can_be_undone(project, five, admin):
    (sixth,) = team(project, 1, "sixth")
    short = rate(project, raters=five, sunny=[0.9] * 5)
    swayed = rate(project, raters=[*five, sixth], sunny=[0.2] + [0.55] * 5)

    effect = exclusion.set_excluded(project, admin, five[0].id, True)
    assert (effect.images, effect.reopened, effect.flipped) == (2, 1, 1)
    assert consensus(project, swayed)["sunny"].label is True
    assert "1 image in need of a stand-in" in status(project).notices[0]
    assert describe(project, Format.RATINGS).rows == 9
    assert dealing.deal(project, five[0]).wait is WaitReason.EXCLUDED
    assert [card.id for card in dealing.deal(project, sixth).images] == [short]

    assert exclusion.set_excluded(project, admin, five[0].id, False).finished == 1
    assert consensus(project, swayed)["sunny"].label is False


def test_the_budget_holds_when_more_raters_are_asked_for_or_it_is_lowered(project):
    def committed():
        return sum(row.ratings_given + row.ratings_needed for row in images(project))

    for _ in range(10):
        rate(project, sunny=[1] * 5)
    add_rows(project, 30)
    dealing.deal(project, team(project, 1)[0])
    configure.change_settings(project, budget=60)
    assert committed() == 60
    configure.change_settings(project, raters=7)
    assert 50 < committed() <= 60


def test_only_an_admin_rules(project, five):
    image_id = rate(project, sunny=[1, 1])
    for rule in (
        decisions.settle,
        decisions.set_aside,
        decisions.restore,
        decisions.decide_by_the_mean,
    ):
        with pytest.raises(FivefoldError, match="Only an admin"):
            rule(project, five[0], [image_id])


def test_excluding_and_restoring_leaves_a_judged_dispute_judged(project, five, admin):
    image_id = rate(project, raters=five, sunny=[0, 0, 1, 1, 1])
    for rater, strength in zip(five, [0, 0, 1, 1, 1], strict=True):
        disputes.answer(project, rater, image_id, by_id(project, sunny=strength))
    for excluded in (True, False):
        exclusion.set_excluded(project, admin, five[0].id, excluded)
    assert consensus(project, image_id)["sunny"].standing == "needs_decision"


def test_a_discussion_gets_its_time_again_after_its_image_is_restored(
    project, five, admin, pass_time
):
    image_id = rate(project, raters=five, sunny=[0, 0, 1, 1, 1])
    decisions.set_aside(project, admin, [image_id])
    pass_time(days=4)
    decisions.restore(project, admin, [image_id])
    assert disputes.inbox(project, five[0]) == [image_id]


def test_an_imported_label_can_be_reopened_for_the_crowd(project, five, admin, tmp_path):
    (image_id,) = add_rows(project, 1)
    (tmp_path / "labels.csv").write_text("file,sunny,foggy\n1.jpg,1,0\n")
    add_labels(project, tmp_path / "labels.csv")
    decisions.reopen(project, admin, [image_id], [2])
    assert image(project, image_id).ratings_needed == 5
    assert dealing.deal(project, five[0]).images[0].attribute_ids == [2]


def test_a_ruling_on_many_images_counts_those_that_it_changed(project):
    admin, ids = admin_of(project), add_rows(project, 5)
    assert decisions.set_aside(project, admin, ids[:2]) == 2
    assert decisions.set_aside(project, admin, ids[:3]) == 1
    assert decisions.restore(project, admin, [*ids, 99]) == 3
    assert decisions.decide_many(project, admin, ids[:2], 1, True) == 2
    assert decisions.decide_many(project, admin, [*ids, 99], 1, True) == 3
    assert decisions.reopen(project, admin, ids[:2], [1]) == 2
    assert decisions.reopen(project, admin, ids, [1]) == 3


def test_a_decision_from_a_stale_page_does_not_replace_the_opposite_one(project, admin):
    image_id = rate(project, sunny=[0, 0, 0.5, 1, 1])
    for _ in range(2):
        decisions.decide(project, admin, image_id, {1: True}, may_overrule=False)
    with pytest.raises(FivefoldError, match="just been decided the other way"):
        decisions.decide(project, admin, image_id, {1: False}, may_overrule=False)
    assert consensus(project, image_id)["sunny"].label is True


def test_an_exclusion_counts_the_disputed_images_and_the_labels_that_it_unsettles(
    project, admin, five
):
    rate(project, raters=five, sunny=[1] * 5)
    rate(project, raters=five, sunny=[0, 0, 0.5, 1, 1])
    effect = exclusion.set_excluded(project, admin, five[0].id, True)
    assert (effect.lacking, effect.reopened, effect.unsettled, effect.flipped) == (2, 1, 3, 0)


def test_reopening_an_unrated_image_tells_of_no_discussion(project, admin):
    decisions.reopen(project, admin, add_rows(project, 1), [1])
    assert [entry.text for entry in timeline.view(project, admin, 1).entries] == ["reopened sunny."]
