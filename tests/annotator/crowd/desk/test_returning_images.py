"""An image that comes to a rater again, with another question."""

from urllib.parse import urlsplit

import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import answer_changes, dealing, disputes, onboarding, ratings
from annotator.crowd.desk.answer_changes import ConflictError, DeskAnswer
from annotator.crowd.desk.gold_and_examples import set_reference
from annotator.crowd.desk.wait_reasons import WaitReason
from annotator.crowd.people import accounts, permissions, studies
from db.vocabulary import ReferenceUse
from tests.support import crowd, record
from tests.support.audits import FOGGY, SUNNY


def hand(project, rater):
    return [(card.id, card.attribute_ids) for card in dealing.deal(project, rater).images]


def send(project, rater, strengths, replaces=None):
    with project.write() as session:
        ratings.rate_in(session, rater, 1, strengths, replaces=replaces)


def skip(project, rater, *asked):
    with project.write() as session:
        ratings.skip_in(session, rater, 1, asked=asked)


def saved(project, rater):
    """Their strengths, and whether a skip stands."""
    with project.read() as session:
        answers = answer_changes.SavedAnswers(session, rater, 1)
        return answers.latest.strengths, bool(answers.skip_or_report)


@pytest.fixture
def rater(project):
    """They gave the only image 0.2 for foggy, and now hold it for sunny."""
    configure.change_settings(project, raters=1, hold_out_share=0, auto_finish=0.05)
    crowd.add_rows(project, 1)
    (rater,) = crowd.team(project, 1)
    crowd.ask(project, [1], "foggy")
    crowd.answer_hand(project, rater, lambda *_: 0.2)
    crowd.ask(project, [1], "sunny")
    assert hand(project, rater) == [(1, [SUNNY])]
    return rater


def test_a_change_of_the_earlier_answer_leaves_the_present_question_in_the_hand(project, rater):
    send(project, rater, {FOGGY: 0.9}, DeskAnswer({FOGGY: 0.2}))
    assert hand(project, *crowd.team(project, 1, "other")) == []
    send(project, rater, {SUNNY: 0.1})
    assert saved(project, rater) == ({FOGGY: 0.9, SUNNY: 0.1}, False)
    record.assert_state_follows(project)


def test_two_tabs_conflict_over_one_question_and_not_over_two(project, rater):
    send(project, rater, {SUNNY: 0.7})
    with pytest.raises(ConflictError) as conflict:
        send(project, rater, {FOGGY: 1})
    assert conflict.value.saved == DeskAnswer({FOGGY: 0.2})


def test_a_skip_and_its_undoing_leave_the_earlier_answer_alone(project, rater):
    with pytest.raises(FivefoldError, match="that rating stands"):
        skip(project, rater, FOGGY)  # from a tab that still shows the first question
    for _ in range(2):
        skip(project, rater, SUNNY)
    send(project, rater, {FOGGY: 0.3}, DeskAnswer({FOGGY: 0.2}))
    assert saved(project, rater) == ({FOGGY: 0.3}, True)
    send(project, rater, {SUNNY: 1}, DeskAnswer())
    assert saved(project, rater) == ({FOGGY: 0.3, SUNNY: 1}, False)


def test_a_question_can_be_skipped_after_a_late_answer_to_another_has_ended_the_lease(
    project, rater
):
    wet = configure.add_attribute(project, "wet").id
    send(project, rater, {wet: 1})
    skip(project, rater, SUNNY)
    assert saved(project, rater) == ({FOGGY: 0.2, wet: 1}, True)


def test_a_paid_rater_answers_each_question_that_is_dealt_and_no_other(project):
    configure.change_settings(project, raters=1, hold_out_share=0)
    crowd.add_rows(project, 1)
    link = studies.create(project, crowd.admin_of(project), 1, 5, "C0DE")
    cookie = studies.enter(project, urlsplit(link).path.split("/")[-1], "a" * 24, "5" * 24, None)
    paid = accounts.signed_in(project, cookie)
    crowd.ask(project, [1], "foggy")
    assert hand(project, paid) == [(1, [FOGGY])]
    send(project, paid, {FOGGY: 0})
    with pytest.raises(FivefoldError, match="no longer yours"):
        send(project, paid, {SUNNY: 0})
    crowd.ask(project, [1], "sunny")
    assert hand(project, paid) == [(1, [SUNNY])]
    send(project, paid, {FOGGY: 1}, DeskAnswer({FOGGY: 0}))
    send(project, paid, {SUNNY: 1})
    assert dealing.deal(project, paid).study.rated == 2


def test_each_question_has_its_own_limit_on_changes(project, rater):
    for count in range(answer_changes.MAX_CHANGES):
        ratings.rate(project, rater, 1, {FOGGY: count % 2})
    with pytest.raises(FivefoldError, match="20 times at most"):
        ratings.rate(project, rater, 1, {FOGGY: 0.5})
    for strength in (0, 1):
        ratings.rate(project, rater, 1, {SUNNY: strength})
    assert saved(project, rater) == ({FOGGY: 1, SUNNY: 1}, False)


@pytest.mark.both_databases
def test_an_image_awaits_an_answer_only_to_the_question_that_has_none(project, rater):
    def awaits(*asked):
        return permissions.answerable_images(project, rater, [1], asked)[1]

    assert (awaits(FOGGY), awaits(SUNNY), awaits(SUNNY, FOGGY)) == (False, True, True)
    skip(project, rater, SUNNY)
    assert not awaits(SUNNY)


@pytest.mark.both_databases
def test_the_count_takes_each_question_once_and_no_change(project, rater):
    afresh = count = ratings.RatedCount()
    for strengths, rated in (({FOGGY: 1}, 1), ({SUNNY: 1}, 2), ({SUNNY: 0}, 2)):
        ratings.rate(project, rater, 1, strengths)
        with project.read() as session:
            for _ in range(2):
                count = ratings.count_rated(session, rater, count)
            assert count == ratings.count_rated(session, rater, afresh)
        assert count.rated == rated


def test_an_automatic_finish_waits_for_the_other_raters_and_then_for_no_admin(project):
    configure.change_settings(project, raters=2, hold_out_share=0, auto_finish=0.05)
    crowd.add_rows(project, 3)
    crowd.ask(project, [1], "foggy")
    waits = []
    for rater in crowd.team(project, 2):
        crowd.answer_hand(project, rater)
        waits.append(dealing.deal(project, rater).wait)
    assert waits == [WaitReason.OTHER_RATERS, WaitReason.NEXT_ROUND]


def test_practice_asks_single_attributes_once_the_queue_does(project):
    admin, (rater,) = crowd.admin_of(project), crowd.team(project, 1)
    for image_id in crowd.add_rows(project, 5)[1:]:
        set_reference(project, admin, image_id, ReferenceUse.GOLD, {SUNNY: 0, FOGGY: 0.8})

    def asked():
        return [set(item.strengths) for item in onboarding.start_practice(project, rater)]

    assert asked() == [{SUNNY, FOGGY}] * 2
    crowd.ask(project, [1], "sunny")
    assert asked() == [{SUNNY, FOGGY}, {FOGGY}]


@pytest.mark.both_databases
def test_a_discussion_of_one_attribute_neither_spoils_nor_blocks_another(project, pass_time):
    configure.change_settings(project, raters=2, hold_out_share=0)
    crowd.add_rows(project, 1)
    both, foggy_only, sunny_only = crowd.team(project, 3)

    def split(*people):
        for rater, strength in zip(people, (0, 1), strict=True):
            assert hand(project, rater)
            crowd.answer_hand(project, rater, lambda *_, strength=strength: strength)

    def seen_by(person):
        dispute = disputes.view(project, person, 1)
        said = [comment.text for comment in dispute.comments]
        return [each.attribute.id for each in dispute.attributes], said

    admin = crowd.admin_of(project)
    crowd.ask(project, [1], "foggy")
    split(both, foggy_only)
    for _ in range(2):
        disputes.comment(project, both, 1, "Mist")
    assert seen_by(both) == seen_by(foggy_only) == ([FOGGY], ["Mist"])
    decisions.decide(project, admin, 1, {FOGGY: True})

    pass_time(days=2)  # so that nobody is awaited as an extra rater
    crowd.ask(project, [1], "sunny")
    split(both, sunny_only)
    disputes.comment(project, both, 1, "Shadows")
    assert seen_by(both) == seen_by(sunny_only) == ([SUNNY], ["Shadows"])
    assert (disputes.inbox(project, foggy_only), seen_by(foggy_only)) == ([], ([], []))
    voices = {vote.voice for vote in disputes.view(project, both, 1).attributes[0].votes}
    assert voices < {"You", "Rater 1", "Rater 2"}

    decisions.reopen(project, admin, [1], [FOGGY])
    disputes.comment(project, both, 1, "Sun through mist")
    assert seen_by(sunny_only) == ([SUNNY], ["Shadows"])
    assert seen_by(foggy_only) == ([FOGGY], ["Mist"])
    assert seen_by(admin) == ([SUNNY, FOGGY], ["Mist", "Shadows", "Sun through mist"])
    record.assert_state_follows(project)
