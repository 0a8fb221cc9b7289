"""An answer is replaced only on purpose, and a skip that is undone counts nowhere."""

import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions, timeline
from annotator.crowd.desk import answer_changes, dealing, disputes, onboarding, ratings, stuck
from annotator.crowd.desk.answer_changes import ConflictError, DeskAnswer
from annotator.crowd.people import permissions
from annotator.crowd.people.permissions import ConsentNeededError
from annotator.crowd.record.history import load_history
from annotator.upkeep.removal import remove_images
from db.vocabulary import ImageState
from tests.support import crowd, record

LOW, HIGH = DeskAnswer({1: 0.1, 2: 0}), DeskAnswer({1: 0.9, 2: 0})
SKIP, REPORT = DeskAnswer(), DeskAnswer(unusable="Blank")


def hand(project, rater, desk=""):
    return [card.id for card in dealing.deal(project, rater, desk).images]


def send(project, rater, answer, image_id=1, **options):
    with project.write() as session:
        if answer.strengths:
            ratings.rate_in(session, rater, image_id, answer.strengths, **options)
        else:
            ratings.skip_in(session, rater, image_id, answer.unusable, **options)


def saved(project, rater):
    with project.read() as session:
        return answer_changes.SavedAnswers(session, rater, 1).latest


@pytest.fixture
def rater(project):
    """They hold the project's only image."""
    crowd.add_rows(project, 1)
    (rater,) = crowd.team(project, 1)
    hand(project, rater)
    return rater


@pytest.fixture
def party(project):
    """Five raters, who discuss the first image."""
    people = crowd.team(project, 5, prefix="party")
    crowd.rate(project, None, people, sunny=[0, 0, 0.5, 1, 1])
    return people


@pytest.mark.both_databases
def test_each_desk_of_a_rater_keeps_images_of_its_own(project):
    crowd.add_rows(project, 20)
    (rater,) = crowd.team(project, 1)
    laptop, phone = (hand(project, rater, desk) for desk in ("laptop", "phone"))
    assert len({*laptop, *phone}) == 6
    assert [hand(project, rater, desk) for desk in ("laptop", "phone")] == [laptop, phone]


def test_a_desk_with_nothing_else_takes_over_from_a_closed_one_starting_at_its_last(project):
    crowd.add_rows(project, 3)
    (rater,) = crowd.team(project, 1)
    for image_id in reversed(hand(project, rater, "closed")):
        assert hand(project, rater, "open") == [image_id]
        send(project, rater, LOW, image_id)


def test_one_rater_cannot_hold_the_whole_queue_by_opening_tabs(project):
    configure.change_settings(project, raters=1)
    crowd.add_rows(project, dealing.HAND_SIZE * (dealing.MAX_DESKS + 1))
    hoarder, other = crowd.team(project, 2)
    assert all(len(hand(project, hoarder, str(tab))) == dealing.HAND_SIZE for tab in range(12))
    assert len(hand(project, other)) == dealing.HAND_SIZE


@pytest.mark.parametrize(
    ("first", "second"), [(LOW, HIGH), (SKIP, HIGH), (REPORT, HIGH), (SKIP, REPORT), (REPORT, SKIP)]
)
def test_a_second_answer_replaces_the_first_only_if_it_names_it(project, rater, first, second):
    send(project, rater, first)
    send(project, rater, first)  # the same from another tab is no conflict
    for out_of_date in (None, DeskAnswer({1: 0.5, 2: 0}, "Too dark")):
        with pytest.raises(ConflictError) as conflict:
            send(project, rater, second, replaces=out_of_date)
        assert conflict.value.saved == saved(project, rater) == first
    send(project, rater, second, replaces=first)
    assert saved(project, rater) == second


def test_a_report_of_an_image_that_was_rated_in_another_tab_is_refused_aloud(project, rater):
    send(project, rater, LOW)
    with pytest.raises(FivefoldError, match="that rating stands"):
        send(project, rater, REPORT)


def test_an_outbox_that_is_sent_twice_does_not_bring_back_what_it_undid(project, rater):
    for _ in range(2):
        send(project, rater, REPORT, key="first")
        send(project, rater, SKIP, key="second", replaces=REPORT)
        send(project, rater, LOW, key="third", replaces=SKIP)
    assert saved(project, rater) == LOW
    entries = timeline.view(project, crowd.admin_of(project), 1).entries
    assert [entry.text for entry in entries if entry.who.id == rater.id] == [
        "reported it as unusable: Blank",
        "took back their report that it is unusable.",
        "skipped it.",
        "took back their skip.",
        "rated sunny 0.1, foggy 0.",
    ]


@pytest.mark.both_databases
def test_an_undone_report_no_longer_sets_an_image_aside_or_leaves_it_stuck(project, rater):
    (other,) = crowd.team(project, 1, prefix="other")
    hand(project, other)
    for each in (rater, other):
        send(project, each, REPORT)
    assert crowd.image(project, 1).state is ImageState.UNUSABLE

    send(project, rater, LOW, replaces=REPORT)
    assert crowd.image(project, 1).state is ImageState.OPEN
    assert [item.reasons for item in stuck.reported_images(project)] == [["Blank"]]
    send(project, other, LOW, replaces=REPORT)
    assert stuck.reported_images(project) == []
    assert [item.skips for item in stuck.stuck_images(project)] == [0]
    with project.read() as session:
        assert load_history(session, 1).skipped_or_reported_by == set()
    record.assert_state_follows(project)


def test_after_an_undone_skip_the_rater_can_be_asked_about_the_image_again(project, rater):
    configure.change_settings(project, raters=1)
    send(project, rater, SKIP)
    send(project, rater, LOW, replaces=SKIP)
    configure.reopen_for(project, configure.add_attribute(project, "wet").id)
    assert hand(project, rater) == [1]


def test_back_may_show_what_was_answered_but_not_what_was_removed_or_set_aside(project):
    configure.change_settings(project, raters=1)
    image_ids, (rater,) = crowd.add_rows(project, 10), crowd.team(project, 1)
    answered = []
    for answer in (LOW, SKIP, REPORT, LOW, LOW):
        answered.append(hand(project, rater)[0])
        send(project, rater, answer, answered[-1])
    held = hand(project, rater)
    remove_images(project, [answered.pop()], with_ratings=True)
    decisions.set_aside(project, crowd.admin_of(project), [answered.pop()])
    assert permissions.answerable_images(project, rater, image_ids) == (
        dict.fromkeys(answered, False) | dict.fromkeys(held, True)
    )


@pytest.mark.parametrize("answers", [(LOW, HIGH), (SKIP, REPORT)])
def test_an_answer_can_be_changed_only_so_often(project, rater, answers):
    send(project, rater, answers[0])
    for count in range(answer_changes.MAX_CHANGES):
        send(project, rater, answers[~count % 2], replaces=answers[count % 2])
    with pytest.raises(FivefoldError, match="20 times at most"):
        send(project, rater, answers[1], replaces=answers[0])
    assert saved(project, rater) == answers[0]


def test_a_revision_and_comments_have_limits_too(project, party):
    for count in range(answer_changes.MAX_CHANGES + 1):
        disputes.answer(project, party[0], 1, {1: count / 100})
    with pytest.raises(FivefoldError, match="20 times at most"):
        disputes.answer(project, party[0], 1, {1: 1})
    for count in range(disputes.MAX_COMMENTS):
        disputes.comment(project, party[1], 1, str(count))
    with pytest.raises(FivefoldError, match="50 comments"):
        disputes.answer(project, party[1], 1, {1: 0}, "One more")
    disputes.answer(project, party[1], 1, {1: 0})
    disputes.comment(project, party[2], 1, "Others still can")


def test_a_confirmation_from_a_stale_tab_does_not_undo_a_revision(project, party):
    for _ in range(2):
        disputes.answer(project, party[0], 1, {1: 0.7}, replaces={1: 0})
    with pytest.raises(FivefoldError, match="another tab"):
        disputes.answer(project, party[0], 1, {1: 0}, replaces={1: 0})


def test_an_answer_to_a_discussion_counts_after_the_clock_is_set_back(project, party, pass_time):
    pass_time(hours=-1)
    disputes.answer(project, party[0], 1, {1: 0.7})
    assert disputes.inbox(project, party[0]) == []


def test_the_same_words_are_a_new_comment_once_someone_else_has_spoken(project, party):
    for who, text in [(0, "Yes"), (0, "Yes"), (1, "Even the sky?"), (0, "Yes")]:
        disputes.comment(project, party[who], 1, text)
    comments = disputes.view(project, party[0], 1).comments
    assert [comment.text for comment in comments] == ["Yes", "Even the sky?", "Yes"]


def test_a_changed_consent_text_stops_all_but_first_answers_to_what_was_dealt(project, party):
    crowd.add_rows(project, 3)
    rater = party[0]
    rated, skipped, in_the_outbox = hand(project, rater)
    send(project, rater, LOW, rated)
    send(project, rater, SKIP, skipped)
    configure.change_settings(project, consent="May we publish?")
    assert hand(project, rater) == []

    send(project, rater, LOW, in_the_outbox)
    sha256 = crowd.image(project, rated).sha256
    assert permissions.visible_image(project, rater, sha256) is None
    actions = [
        lambda: send(project, rater, HIGH, rated, replaces=LOW),
        lambda: send(project, rater, HIGH, skipped, replaces=SKIP),
        lambda: permissions.answerable_images(project, rater, [rated]),
        lambda: disputes.inbox(project, rater),
        lambda: disputes.view(project, rater, 1),
        lambda: disputes.comment(project, rater, 1, "Hello"),
        lambda: disputes.answer(project, rater, 1, {1: 0}),
    ]
    for action in actions:
        with pytest.raises(ConsentNeededError):
            action()
    onboarding.welcome(project, rater, onboarding.version("May we publish?"))
    for action in actions:
        action()
