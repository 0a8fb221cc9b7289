from urllib.parse import urlsplit

import pandas as pd
import pytest

from annotator.crowd import accounts, configure, disputes, exclusion, queue, ratings, stuck, studies
from annotator.errors import FivefoldError
from annotator.exports.formats import Format, export
from tests.support.crowd import add_rows, admin_of, consensus, everything, rate

FIRST, SECOND, THIRD = "a" * 24, "b" * 24, "c" * 24
SESSION = "5" * 24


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
    while (hand := queue.deal(project, rater)).images:
        assert hand.study.completion_code is None
        ratings.rate(project, rater, hand.images[0].id, everything(project, 1), seconds=seconds)
    return hand.study


def test_a_participant_rates_their_quota_past_the_look_ahead_limit_and_gets_the_code(project):
    configure.change_settings(project, round_size=1, rounds_ahead=0)
    add_rows(project, 20)
    rater = enter(project, open_study(project), FIRST)
    share = work(project, rater)
    assert (share.rated, share.completion_code) == (4, "C0DE")
    assert share.completion_url == "https://app.prolific.com/submissions/complete?cc=C0DE"
    assert queue.deal(project, rater).study == share


@pytest.mark.parametrize("end", ["pool", "budget", "excluded"])
def test_the_code_comes_however_the_work_ends_and_stays(project, end):
    add_rows(project, 2 if end == "pool" else 20)
    configure.change_settings(project, budget=10 if end == "budget" else None)
    rater = enter(project, open_study(project), FIRST)
    exclusion.set_excluded(project, admin_of(project), rater.id, end == "excluded")
    share = work(project, rater)
    assert (share.rated, share.completion_code) == (0 if end == "excluded" else 2, "C0DE")
    add_rows(project, 5)
    assert queue.deal(project, rater).study == share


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
    for session_id in ("", "6" * 24):
        with pytest.raises(FivefoldError, match="already joined"):
            enter(project, secret, FIRST, session_id)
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
    queue.deal(project, rater)
    ratings.rate(project, rater, image_id, {1: 1, 2: 0})
    assert disputes.at_step(project, admin_of(project), "needs_decision") == [image_id]
    with pytest.raises(FivefoldError, match="Only those"):
        disputes.view(project, rater, image_id)


def test_payments_count_each_study_apart_and_leave_out_idle_time(project, tmp_path):
    add_rows(project, 20)
    rater = enter(project, open_study(project), FIRST)
    ratings.skip(project, rater, queue.deal(project, rater).images[0].id)
    work(project, rater, seconds=15)
    work(project, enter(project, open_study(project, quota=3), FIRST), seconds=3600)
    export(project, Format.PAYMENTS, tmp_path / "payments.csv")
    columns = ["prolific_id", "study", "images", "skipped", "minutes", "completed"]
    assert pd.read_csv(tmp_path / "payments.csv")[columns].to_numpy().tolist() == [
        [FIRST, 1, 4, 1, 1.0, 1],
        [FIRST, 2, 3, 0, 6.0, 1],
    ]


def test_paid_raters_serve_as_extra_raters(project):
    configure.change_settings(project, accept_undiscussed=True)
    add_rows(project, 10)
    rater = enter(project, open_study(project), FIRST)
    ratings.rate(project, rater, queue.deal(project, rater).images[0].id, everything(project, 1))
    disputed = rate(project, sunny=[0.1, 0.1, 0.5, 0.9, 0.9])
    assert consensus(project, disputed)["sunny"].standing == "extra_raters"
    work(project, rater)
    sunny = consensus(project, disputed)["sunny"]
    assert (sunny.raters, sunny.source) == (6, "undiscussed")


def test_a_participant_is_not_sent_home_while_others_only_hold_the_work(project):
    configure.change_settings(project, raters=1)
    add_rows(project, 2)
    secret = open_study(project)
    queue.deal(project, enter(project, secret, FIRST))
    assert work(project, enter(project, secret, SECOND)).rated == 2


def test_skipping_as_many_as_the_quota_ends_the_work(project):
    add_rows(project, 30)
    rater = enter(project, open_study(project), FIRST)
    while (hand := queue.deal(project, rater)).images:
        ratings.skip(project, rater, hand.images[0].id)
    assert (hand.study.passed, hand.study.completion_code) == (4, "C0DE")


def test_another_study_cannot_take_over_a_participants_work(project):
    add_rows(project, 20)
    first, second = open_study(project), open_study(project)
    rater = enter(project, first, FIRST)
    rated = queue.deal(project, rater).images[0].id
    with pytest.raises(FivefoldError, match="Finish that one first"):
        enter(project, second, FIRST, "6" * 24)
    work(project, rater)
    with pytest.raises(FivefoldError, match="not handed to you"):
        ratings.rate(
            project, enter(project, second, FIRST, "6" * 24), rated, everything(project, 0)
        )
    with pytest.raises(FivefoldError, match="Its completion code is C0DE"):
        enter(project, first, FIRST)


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
