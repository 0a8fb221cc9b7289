import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, disputes, ratings
from annotator.crowd.people import accounts
from annotator.crowd.transactions import pending
from db.vocabulary import AttributeStatus
from tests.support.crowd import add_rows, admin_of, by_id, consensus, everything, image, rate, team

SPLIT = [0.1, 0.1, 0.9, 0.9, 0.9]


@pytest.fixture
def five(project):
    return team(project, 5)


def sunny(project, image_id):
    pending.meet_deadlines(project)
    return consensus(project, image_id)["sunny"]


def rate_next(project, rater, **strengths):
    image_id = dealing.deal(project, rater).images[0].id
    ratings.rate(project, rater, image_id, everything(project, 0) | by_id(project, **strengths))
    return image_id


def at_work(project, count):
    """People who have just rated another image, which is then finished."""
    people, (warm_up,) = team(project, count, "colleague"), add_rows(project, 1)
    for person in people:
        rate_next(project, person)
    rate(project, warm_up, sunny=[0] * 5)
    return people


def test_a_discussion_is_judged_when_all_have_answered_and_not_before(project, five):
    image_id = rate(project, raters=five, sunny=SPLIT)
    for rater, strength in zip(five, [0.7, 0.8, 0.9, 0.9, 0.9], strict=True):
        assert sunny(project, image_id).standing == "discussion"
        assert disputes.inbox(project, rater) == [image_id]
        disputes.answer(project, rater, image_id, by_id(project, sunny=strength))
        assert disputes.inbox(project, rater) == []
    settled = sunny(project, image_id)
    assert (settled.label, settled.strength, settled.source) == (True, 0.84, "discussion")


def test_when_nobody_moves_the_admin_decides(project, five):
    image_id, admin = rate(project, raters=five, sunny=SPLIT), admin_of(project)
    for rater, strength in zip(five, SPLIT, strict=True):
        disputes.answer(project, rater, image_id, by_id(project, sunny=strength))
    assert disputes.images_with_status(project, admin, AttributeStatus.NEEDS_DECISION) == [image_id]
    decisions.decide(project, admin, image_id, by_id(project, sunny=False))
    assert image(project, image_id).state == "finished"


@pytest.mark.parametrize(("movers", "standing"), [(0, "needs_decision"), (2, "settled")])
def test_after_three_days_it_is_judged_with_the_answers_there_are(
    project, five, pass_time, movers, standing
):
    image_id = rate(project, raters=five, sunny=SPLIT)
    for rater in five[:movers]:
        disputes.answer(project, rater, image_id, by_id(project, sunny=0.8))
    pass_time(days=2, hours=23)
    assert sunny(project, image_id).standing == "discussion"
    pass_time(hours=1)
    assert sunny(project, image_id).standing == standing


def test_no_discussion_waits_for_imported_or_revoked_raters(project, five):
    assert sunny(project, rate(project, sunny=SPLIT)).standing == "needs_decision"
    image_id = rate(project, raters=five, sunny=SPLIT)
    for rater in five[:4]:
        disputes.answer(project, rater, image_id, by_id(project, sunny=0.8))
    accounts.revoke(project, five[4].id)
    assert sunny(project, image_id).source == "discussion"


def test_a_dispute_first_gets_two_more_raters_who_can_settle_it(project, five):
    colleagues = at_work(project, 3)
    image_id = rate(project, raters=five, sunny=[0.1, 0.3, 0.6, 0.9, 0.9])
    assert image(project, image_id).ratings_needed == 2
    assert disputes.inbox(project, five[0]) == []
    assert disputes.view(project, five[0], image_id).attributes == []
    rate_next(project, colleagues[0], sunny=1)
    assert sunny(project, image_id).standing == "extra_raters"
    rate_next(project, colleagues[1], sunny=1)
    assert (sunny(project, image_id).source, sunny(project, image_id).raters) == ("crowd", 7)


def test_extra_raters_are_asked_only_once(project, five):
    colleagues = at_work(project, 4)
    image_id = rate(project, raters=five, sunny=SPLIT)
    rate_next(project, colleagues[0], sunny=0)
    rate_next(project, colleagues[1], sunny=1)
    assert image(project, image_id).ratings_needed == 0
    assert disputes.inbox(project, colleagues[0]) == [image_id]


def test_extra_raters_are_awaited_for_a_day_at_most(project, five, pass_time):
    at_work(project, 1)
    image_id = rate(project, raters=five, sunny=SPLIT)
    assert image(project, image_id).ratings_needed == 1
    pass_time(days=1)
    assert disputes.inbox(project, five[0]) == [image_id]
    assert image(project, image_id).ratings_needed == 0


def test_people_who_last_rated_over_a_day_ago_are_not_awaited(project, five, pass_time):
    at_work(project, 2)
    pass_time(hours=25)
    assert sunny(project, rate(project, raters=five, sunny=SPLIT)).standing == "discussion"


def test_a_paid_crowds_mean_is_accepted_after_the_extra_raters(project, five):
    configure.change_settings(project, accept_undiscussed=True)
    (colleague,) = at_work(project, 1)
    image_id = rate(project, raters=five, sunny=SPLIT)
    assert sunny(project, image_id).standing == "extra_raters"
    rate_next(project, colleague, sunny=0.7)
    settled = sunny(project, image_id)
    assert (settled.label, settled.strength, settled.source) == (True, 0.6, "undiscussed")


def test_an_answer_can_be_changed_until_the_spread_is_seen(project, five):
    image_id = rate(project, raters=five, sunny=SPLIT)
    ratings.rate(project, five[0], image_id, by_id(project, sunny=0.2, foggy=0))
    disputes.view(project, five[0], image_id)
    with pytest.raises(FivefoldError, match="seen the other ratings"):
        ratings.rate(project, five[0], image_id, by_id(project, sunny=0.9, foggy=0))
    assert sunny(project, image_id).strength == 0.6


def test_an_admin_who_has_seen_the_spread_is_not_an_extra_rater(project, five):
    (colleague,) = at_work(project, 1)
    admin = accounts.invite(project, colleague.name, admin=True).user
    disputes.view(project, admin, rate(project, raters=five, sunny=SPLIT))
    assert dealing.deal(project, admin).images == []


def test_raters_see_numbers_in_place_of_names_and_only_the_disputed_attributes(project, five):
    image_id = rate(project, raters=five, sunny=SPLIT)
    disputes.comment(project, five[1], image_id, " <b>Shadows</b> ")
    disputes.comment(project, admin_of(project), image_id, "Look at the sky.")
    dispute = disputes.view(project, five[0], image_id)
    (disputed,) = dispute.attributes
    voices = [vote.voice for vote in disputed.votes]
    assert voices[0] == "You"
    assert len({voice for voice in voices if voice.startswith("Rater ")}) == 4
    assert [(c.voice, c.text) for c in dispute.comments] == [
        (voices[1], "<b>Shadows</b>"),
        ("Admin", "Look at the sky."),
    ]


def test_outsiders_and_raters_are_kept_to_their_part(project, five):
    image_id, (outsider,) = rate(project, raters=five, sunny=SPLIT), team(project, 1, "outsider")
    for attempt in (
        lambda: disputes.view(project, outsider, image_id),
        lambda: disputes.comment(project, outsider, image_id, "Hello"),
        lambda: disputes.answer(project, outsider, image_id, by_id(project, sunny=1)),
        lambda: disputes.answer(project, five[0], image_id, by_id(project, foggy=1)),
        lambda: decisions.decide(project, five[0], image_id, by_id(project, sunny=True)),
    ):
        with pytest.raises(FivefoldError, match=r"[Oo]nly"):
            attempt()


def test_an_overlong_comment_is_refused_together_with_its_answer(project, five):
    image_id = rate(project, raters=five, sunny=SPLIT)
    with pytest.raises(FivefoldError, match="2,000 characters"):
        disputes.answer(project, five[0], image_id, by_id(project, sunny=1), "x" * 2001)
    assert disputes.inbox(project, five[0]) == [image_id]
