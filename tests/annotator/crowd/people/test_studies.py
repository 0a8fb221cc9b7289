from urllib.parse import urlsplit

import pandas as pd
import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, exclusion
from annotator.crowd.desk import dealing, disputes, ratings, stuck
from annotator.crowd.desk.wait_reasons import WaitReason
from annotator.crowd.people import accounts, studies
from annotator.exports.exporter import Format, export
from annotator.upkeep.removal import remove_images
from tests.support.crowd import add_rows, admin_of, consensus, everything, rate, team

FIRST, SECOND, THIRD = "a" * 24, "b" * 24, "c" * 24
SESSION, NEXT_SESSION = "5" * 24, "6" * 24


def open_study(project, places=2, quota=4):
    link = studies.create(project, admin_of(project), places, quota, "C0DE")
    assert link.endswith(
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )
    return urlsplit(link).path.split("/")[-1]


def enter(project, secret, prolific_id, session_id=SESSION, signed_in=None):
    cookie = studies.enter(project, secret, prolific_id, session_id, signed_in)
    return accounts.signed_in(project, cookie)


def work(project, rater, seconds=6):
    while (hand := dealing.deal(project, rater)).images:
        assert hand.study.completion_code is None
        ratings.rate(project, rater, hand.images[0].id, everything(project, 1), seconds=seconds)
    return hand.study


def answer(project, rater, *actions):
    """Rate or skip the next images. Returns their ids."""
    image_ids = []
    for action in actions:
        image_ids.append(dealing.deal(project, rater).images[0].id)
        if action == "rate":
            ratings.rate(project, rater, image_ids[-1], everything(project, 1), seconds=15)
        else:
            ratings.skip(project, rater, image_ids[-1], "Blank" if action == "report" else None)
    return image_ids


def payments(project, tmp_path, *columns):
    export(project, Format.PAYMENTS, tmp_path / "payments.csv")
    return pd.read_csv(tmp_path / "payments.csv")[list(columns)].to_numpy().tolist()


def test_a_participant_rates_their_quota_past_the_look_ahead_limit_and_gets_the_code(project):
    configure.change_settings(project, round_size=1, rounds_ahead=0)
    add_rows(project, 20)
    rater = enter(project, open_study(project), FIRST)
    share = work(project, rater)
    assert (share.rated, share.completion_code) == (4, "C0DE")
    assert share.completion_url == "https://app.prolific.com/submissions/complete?cc=C0DE"
    assert dealing.deal(project, rater).study == share


@pytest.mark.parametrize("end", ["pool", "budget", "excluded"])
def test_the_code_comes_however_the_work_is_cut_short_and_stays(project, end):
    add_rows(project, 2 if end == "pool" else 20)
    configure.change_settings(project, budget=10 if end == "budget" else None)
    rater = enter(project, open_study(project), FIRST)
    answer(project, rater, "rate")
    exclusion.set_excluded(project, admin_of(project), rater.id, end == "excluded")
    share = work(project, rater)
    assert (share.rated, share.completion_code) == (1 if end == "excluded" else 2, "C0DE")
    add_rows(project, 5)
    assert dealing.deal(project, rater).study == share


def test_no_code_comes_before_consent(project):
    configure.change_settings(project, consent="Do you agree?")
    assert work(project, enter(project, open_study(project), FIRST)).completion_code is None


def test_a_study_has_only_so_many_places_and_can_be_closed(project):
    secret, spare = open_study(project), open_study(project)
    first = enter(project, secret, FIRST)
    enter(project, secret, SECOND)
    studies.close(project, admin_of(project), 2)
    for full in (secret, spare):
        with pytest.raises(FivefoldError, match="no place left"):
            enter(project, full, THIRD)
    assert enter(project, secret, FIRST).id == first.id


def test_a_prolific_id_alone_opens_nothing(project):
    secret = open_study(project)
    assert enter(project, "not the secret", FIRST) is None
    first = enter(project, secret, FIRST)
    with pytest.raises(FivefoldError, match="already joined"):
        enter(project, secret, FIRST, "")
    assert enter(project, secret, FIRST.upper(), "", signed_in=first).id == first.id
    accounts.revoke(project, first.id)
    with pytest.raises(FivefoldError, match="already joined"):
        enter(project, secret, FIRST)
    with pytest.raises(FivefoldError, match="no Prolific ID"):
        enter(project, secret, "{{%PROLIFIC_PID%}}")


def test_a_prolific_id_is_never_taken_for_a_member_of_the_team(project):
    members = [
        accounts.invite(project, n, admin=True).user.id for n in (FIRST, f"Prolific {FIRST}")
    ]
    rater = enter(project, open_study(project), FIRST)
    assert (rater.id in members, rater.role) == (False, "rater")


def test_no_discussion_waits_for_a_paid_rater_or_admits_one(project):
    rater = enter(project, open_study(project), FIRST)
    image_id = rate(project, sunny=[0, 0, 0.1, 1])
    dealing.deal(project, rater)
    ratings.rate(project, rater, image_id, {1: 1, 2: 0})
    assert disputes.images_with_status(project, admin_of(project), "needs_decision") == [image_id]
    with pytest.raises(FivefoldError, match="Only those"):
        disputes.view(project, rater, image_id)


def test_payments_count_each_study_apart_and_leave_out_idle_time(project, tmp_path):
    add_rows(project, 20)
    rater = enter(project, open_study(project), FIRST)
    ratings.skip(project, rater, dealing.deal(project, rater).images[0].id)
    work(project, rater, seconds=15)
    work(project, enter(project, open_study(project, quota=3), FIRST), seconds=3600)
    columns = ["prolific_id", "study", "images", "skipped", "minutes", "completed"]
    assert payments(project, tmp_path, *columns) == [
        [FIRST, 1, 4, 1, 1.0, 1],
        [FIRST, 2, 3, 0, 6.0, 1],
    ]


def test_paid_raters_serve_as_extra_raters(project):
    configure.change_settings(project, accept_undiscussed=True)
    add_rows(project, 10)
    rater = enter(project, open_study(project), FIRST)
    ratings.rate(project, rater, dealing.deal(project, rater).images[0].id, everything(project, 1))
    disputed = rate(project, sunny=[0.1, 0.1, 0.5, 0.9, 0.9])
    assert consensus(project, disputed)["sunny"].standing == "extra_raters"
    work(project, rater)
    sunny = consensus(project, disputed)["sunny"]
    assert (sunny.raters, sunny.source) == (6, "undiscussed")


def test_a_participant_is_not_sent_home_while_others_only_hold_the_work(project):
    configure.change_settings(project, raters=1)
    add_rows(project, 2)
    secret = open_study(project)
    dealing.deal(project, enter(project, secret, FIRST))
    assert work(project, enter(project, secret, SECOND)).rated == 2


@pytest.mark.parametrize(
    ("images", "actions"),
    [(30, ["skip"] * 4), (30, ["rate", *["report"] * 4]), (3, ["skip", "skip", "rate"])],
)
def test_skipping_more_than_rating_ends_the_work_without_the_code(
    project, tmp_path, images, actions
):
    add_rows(project, images)
    rater = enter(project, open_study(project), FIRST)
    answer(project, rater, *actions)
    for _ in range(2):
        hand = dealing.deal(project, rater)
        assert (hand.images, hand.study.completion_code) == ([], None)
        assert hand.wait is WaitReason.STUDY_SKIPPED
    assert payments(project, tmp_path, "completed") == [[0]]
    assert studies.progress(project)[0].turned_away == 1


def test_rating_a_skipped_image_takes_the_skip_off_the_share_and_the_payments(project, tmp_path):
    add_rows(project, 30)
    rater = enter(project, open_study(project), FIRST)
    *_, reported, skipped = answer(project, rater, "skip", "skip", "report", "skip")
    assert dealing.deal(project, rater).images == []
    for image_id in (reported, skipped):
        ratings.rate(project, rater, image_id, everything(project, 1))
    share = work(project, rater)
    assert (share.rated, share.passed, share.completion_code) == (4, 2, "C0DE")
    assert payments(project, tmp_path, "images", "skipped", "completed") == [[4, 2, 1]]
    assert studies.progress(project)[0].turned_away == 0


@pytest.mark.parametrize("why", ["all rated before", "excluded"])
def test_a_participant_who_finds_no_work_gets_no_code_and_is_told_what_to_do(project, why):
    add_rows(project, 3)
    rater = enter(project, open_study(project), FIRST)
    if why == "excluded":
        exclusion.set_excluded(project, admin_of(project), rater.id, True)
    else:
        assert work(project, rater).completion_code
        enter(project, open_study(project), FIRST, NEXT_SESSION)
    hand = dealing.deal(project, rater)
    assert (hand.study.rated, hand.study.completion_code) == (0, None)
    assert "return the study" in hand.wait


def test_no_image_waits_for_someone_who_was_asked_to_return_the_study(project):
    rater = enter(project, open_study(project, places=1), FIRST)
    dealing.deal(project, rater)
    rate(project, sunny=[1] * 4)
    assert len(stuck.stuck_images(project)) == 1


def test_a_second_submission_earns_the_code_by_work_of_its_own(project, tmp_path):
    add_rows(project, 20)
    secret = open_study(project)
    rater = enter(project, secret, FIRST)
    work(project, rater)
    for _ in range(2):
        enter(project, secret, FIRST, NEXT_SESSION, signed_in=rater)
        share = dealing.deal(project, rater).study
        assert (share.rated, share.completion_code) == (0, None)
    with pytest.raises(FivefoldError, match="That submission is complete"):
        enter(project, secret, FIRST, signed_in=rater)
    answer(project, rater, "rate")
    assert payments(project, tmp_path, "study", "images", "completed") == [[1, 4, 1], [1, 1, 0]]
    with pytest.raises(FivefoldError, match="no place left"):
        enter(project, secret, FIRST, "7" * 24, signed_in=rater)


def test_someone_who_returned_a_study_joins_the_next_at_once_and_can_still_go_back(project):
    add_rows(project, 20)
    first, second = open_study(project), open_study(project, quota=2)
    rater = enter(project, first, FIRST)
    answer(project, rater, "rate")
    enter(project, second, FIRST, NEXT_SESSION, signed_in=rater)
    assert work(project, rater).rated == 2
    enter(project, first, FIRST)
    share = dealing.deal(project, rater).study
    assert (share.rated, share.quota, share.completion_code) == (1, 4, None)


def test_knowing_an_id_does_not_let_anyone_interrupt_or_rewrite_its_work(project, pass_time):
    add_rows(project, 20)
    first, second = open_study(project), open_study(project)
    cookie = studies.enter(project, first, FIRST, SESSION, None)
    answered = answer(project, accounts.signed_in(project, cookie), "rate", "skip")
    for secret in (first, second):
        with pytest.raises(FivefoldError, match="rating in another browser"):
            enter(project, secret, FIRST, NEXT_SESSION)
    pass_time(minutes=11)
    other = enter(project, second, FIRST, NEXT_SESSION)
    assert accounts.signed_in(project, cookie) is None
    for image_id in answered:
        with pytest.raises(FivefoldError, match="earlier submission"):
            ratings.rate(project, other, image_id, everything(project, 0))


def test_a_participants_desks_hold_no_more_than_is_left_of_the_quota(project):
    add_rows(project, 20)
    rater = enter(project, open_study(project), FIRST)
    hands = [dealing.deal(project, rater, desk).images for desk in ("a", "b", "c")]
    assert len({card.id for hand in hands for card in hand}) == 4
    assert all(hands)


@pytest.mark.parametrize("hours", [-5, 5])
def test_work_counts_for_its_own_submission_when_the_clock_jumps(
    project, tmp_path, pass_time, hours
):
    add_rows(project, 20)
    rater = enter(project, open_study(project), FIRST)
    pass_time(hours=hours)
    answer(project, rater, "skip")
    assert work(project, rater).rated == 4
    pass_time(hours=-hours)
    enter(project, open_study(project, quota=3), FIRST, NEXT_SESSION)
    assert dealing.deal(project, rater).study.rated == 0
    pass_time(hours=hours)
    (image_id,) = answer(project, rater, "rate")
    ratings.rate(project, rater, image_id, everything(project, 0))
    assert payments(project, tmp_path, "study", "images", "skipped") == [[1, 4, 1], [2, 1, 0]]


@pytest.mark.both_databases
def test_a_removal_changes_nobodys_payments_or_progress(project, tmp_path):
    add_rows(project, 20)
    paid, (colleague,) = enter(project, open_study(project), FIRST), team(project, 1)
    image_ids = set()
    for rater in (paid, colleague):
        changed, undone, *rest = answer(project, rater, "rate", "skip", "report", "rate")
        ratings.rate(project, rater, changed, everything(project, 0), seconds=200)
        ratings.rate(project, rater, undone, everything(project, 0), seconds=15)
        image_ids |= {changed, undone, *rest}
    share, columns = dealing.deal(project, paid).study, ("images", "skipped", "minutes")
    assert payments(project, tmp_path, *columns) == [[3, 1, 2.5]] * 2
    for image_id in image_ids:
        remove_images(project, [image_id], with_ratings=True)
        assert payments(project, tmp_path, *columns) == [[3, 1, 2.5]] * 2
        assert dealing.deal(project, paid).study == share


def test_spare_places_stop_hiding_stuck_images_once_nobody_comes(project, pass_time):
    open_study(project)
    rate(project, sunny=[1] * 4)
    assert stuck.stuck_images(project) == []
    pass_time(days=4)
    assert len(stuck.stuck_images(project)) == 1


@pytest.mark.parametrize(("places", "quota"), [(0, 1), (1, 0), (2**31, 1), (1, 2**31)])
def test_a_study_of_an_impossible_size_is_refused(project, places, quota):
    with pytest.raises(FivefoldError, match="from 1 to 1,000,000"):
        open_study(project, places, quota)
