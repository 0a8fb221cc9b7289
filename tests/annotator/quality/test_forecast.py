import json
from dataclasses import asdict

import pytest
from sqlalchemy import update

from annotator.base import clock
from annotator.crowd.admin import configure
from annotator.crowd.desk import ratings
from annotator.crowd.people import accounts
from annotator.crowd.queue import rounds
from annotator.quality.forecast import Effort, forecast
from db.tables import User
from tests.support import crowd


def open_images(project, count, of):
    configure.change_settings(project, round_size=count, hold_out_limit=0)
    crowd.add_rows(project, of)
    with project.write() as session:
        rounds.open_round(session)
    return [image.id for image in crowd.images(project) if image.position]


def rate_in(project, image_id, seconds, prefix="timed", imported=False, simulated=False):
    zeros = crowd.everything(project, 0)
    with project.write() as session:
        for number, spent in enumerate(seconds):
            user = accounts.add_user(session, f"{prefix} {number}")
            user.simulated = simulated
            new = ratings.NewRating(image_id, user.id, zeros, seconds=spent, imported=imported)
            ratings.store(session, [new])


def test_an_empty_project_needs_nothing(project):
    assert forecast(project).summary == "No image needs a rating."


def test_hours_are_unknown_until_people_have_rated_at_the_desk(project):
    first, second, *_ = open_images(project, 4, of=10)
    rate_in(project, first, [9] * 5, "elsewhere", imported=True)
    rate_in(project, second, [9] * 5, "simulated", simulated=True)
    ahead = forecast(project)
    assert (ahead.open_now, ahead.whole_pool) == (Effort(10, None), Effort(40, None))
    assert ahead.summary == (
        "It takes about 10 ratings to finish the open images, and 40 ratings to finish them all."
    )


def test_hours_follow_the_median_pace_and_not_a_lunch_break(project):
    first, *_ = open_images(project, 4, of=101)
    rate_in(project, first, [10, 12, 18, 20, 3600])
    ahead = forecast(project)
    assert ahead.whole_pool == Effort(500, 2.5)
    assert "15 ratings (4 minutes)" in ahead.summary
    assert "500 ratings (2.5 hours)" in ahead.summary
    assert json.loads(json.dumps(asdict(ahead)))["seconds_per_rating"] == 18


def test_extra_ratings_at_the_desk_are_expected_to_go_on_but_imported_ones_are_not(project):
    first, second, third, *_ = open_images(project, 5, of=13)
    crowd.rate(project, first, sunny=[0] * 5)
    spare = crowd.team(project, 2)
    with project.write() as session:
        session.execute(update(User).values(last_rated_at=clock.now()))
    crowd.rate(project, second, sunny=[0, 0, 0.5, 1, 1])
    crowd.rate(project, second, spare, sunny=[1, 1])
    rate_in(project, third, [None] * 30, imported=True)
    ahead = forecast(project)
    assert ahead.extra_share == pytest.approx(0.2)
    assert (ahead.open_now.ratings, ahead.whole_pool.ratings) == (12, 60)


def test_ratings_that_no_dispute_asked_for_are_not_expected_again(project):
    rated = open_images(project, 4, of=104)
    for image_id in rated:
        crowd.rate(project, image_id, sunny=[0] * 5)
    rainy = configure.add_attribute(project, "rainy")
    configure.change_settings(project, budget=20)
    configure.reopen_for(project, rainy.id)
    assert forecast(project).whole_pool.ratings == 5 * 104
    configure.change_settings(project, budget=None)
    team = crowd.team(project, 5)
    with project.write() as session:
        again = [ratings.NewRating(key, rater.id, {rainy.id: 0}) for key in rated for rater in team]
        ratings.store(session, again)
    assert forecast(project).whole_pool.ratings == 5 * 100
    configure.change_settings(project, raters=2)
    assert forecast(project).whole_pool.ratings == 2 * 100


@pytest.mark.parametrize(
    ("budget", "verdict"),
    [(50, "48 ratings left, which is enough."), (30, "28 ratings left, which is 20 too few")],
)
def test_the_work_is_set_against_what_is_left_of_the_budget(project, budget, verdict):
    first, *_ = open_images(project, 4, of=10)
    crowd.rate(project, first, sunny=[0, 0])
    configure.change_settings(project, budget=budget)
    assert verdict in forecast(project).summary
