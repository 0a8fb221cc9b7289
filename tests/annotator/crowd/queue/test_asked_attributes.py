"""Images that are asked for some of their attributes."""

import pytest

from annotator.crowd.admin import configure, decisions, exclusion
from annotator.crowd.desk import dealing, ratings
from annotator.crowd.desk.gold_and_examples import set_reference
from annotator.crowd.queue import rounds
from annotator.crowd.queue.rounds import ImageToOpen
from annotator.project.settings import load_settings
from db.vocabulary import AttributeStatus, ImageState, ReferenceUse
from tests.support import crowd
from tests.support.audits import FOGGY, SUNNY, open_ids
from tests.support.record import assert_state_follows

pytestmark = pytest.mark.both_databases


@pytest.fixture
def people(project):
    configure.change_settings(project, raters=2, hold_out_share=0)
    crowd.add_rows(project, 8)
    return crowd.team(project, 2)


def answer(project, people):
    first, *_ = [crowd.answer_hand(project, rater) for rater in people]
    return first


def test_an_image_returns_to_the_pool_between_questions_and_is_finished_by_the_last(
    project, people
):
    crowd.ask(project, [1], "foggy")
    assert answer(project, people) == [(1, [FOGGY])]
    assert (crowd.image(project, 1).state, open_ids(project)) == (ImageState.POOL, set())
    assert {name: it.label for name, it in crowd.consensus(project, 1).items()} == {"foggy": True}

    crowd.ask(project, [1], "sunny")
    assert answer(project, people) == [(1, [SUNNY])]
    image = crowd.image(project, 1)
    assert (image.state, image.raters, image.ratings_given) == (ImageState.FINISHED, 2, 4)
    assert_state_follows(project)


def test_an_attributes_images_come_in_a_run_and_whole_images_last(project, people):
    asked = [[FOGGY], None, [SUNNY], [SUNNY, FOGGY], [FOGGY], [SUNNY]]
    with project.write() as session:
        now = [ImageToOpen(number, "doubt", each) for number, each in enumerate(asked, 1)]
        assert rounds.open_questions(session, now, [], None) == (1, 6)
    for rater in people:
        assert [number for number, _ in crowd.answer_hand(project, rater)] == [3, 6, 1, 5, 4, 2]


def test_a_question_that_nobody_has_started_gives_way_to_the_next_round(project, people):
    crowd.ask(project, [1, 2], "foggy")
    answer(project, people)
    for asked in ([SUNNY], None):
        with project.write() as session:
            rounds.open_images(session, [ImageToOpen(1, "doubt", asked)])
        assert open_ids(project) == {1}
        crowd.ask(project, [3], "foggy")
        assert open_ids(project) == {3}
        crowd.ask(project, [])
    assert crowd.consensus(project, 1)["foggy"].label


def test_a_started_question_is_finished_and_no_other_is_added(project, people):
    crowd.ask(project, [1], "foggy")
    crowd.answer_hand(project, people[0])
    configure.change_settings(project, budget=1)
    assert open_ids(project) == set()
    configure.change_settings(project, budget=None)
    assert crowd.answer_hand(project, people[1]) == [(1, [FOGGY])]


def test_each_visit_of_a_rater_takes_one_rating_from_the_budget(project, people):
    configure.change_settings(project, budget=7)
    for name, opened in (("foggy", {1, 2}), ("sunny", {1})):
        crowd.ask(project, [1, 2], name)
        assert open_ids(project) == opened
        answer(project, people)
    with project.read() as session:
        assert rounds.budget_left(session, load_settings(session)) == 1


def test_a_fast_rater_draws_each_question_behind_the_round_once(project, people):
    configure.change_settings(project, raters=1, auto_finish=0.05)
    crowd.ask(project, [1], "foggy", ahead=[2])
    dealt = []
    while images := dealing.deal(project, people[0]).images:
        ratings.rate(project, people[0], images[0].id, {FOGGY: 1})
        dealt.append((images[0].id, images[0].attribute_ids))
    assert dealt == [(1, [FOGGY]), (2, [FOGGY])]


def test_extra_raters_of_a_dispute_are_asked_what_the_first_were(project, people):
    (extra,) = crowd.team(project, 1, "extra")
    crowd.ask(project, [2], "sunny")
    answer(project, [extra, people[0]])
    crowd.ask(project, [1], "foggy")
    for rater, strength in zip(people, (0, 1), strict=True):
        crowd.answer_hand(project, rater, lambda *_, strength=strength: strength)
    assert crowd.consensus(project, 1)["foggy"].standing is AttributeStatus.EXTRA_RATERS
    assert crowd.answer_hand(project, extra) == [(1, [FOGGY])]


def test_gold_asks_the_question_of_its_run_however_often_the_desk_asks(project, people):
    configure.change_settings(project, gold_every=2)
    set_reference(project, crowd.admin_of(project), 8, ReferenceUse.GOLD, {SUNNY: 1, FOGGY: 0})
    crowd.ask(project, range(1, 8), "foggy")
    dealt = crowd.answer_hand(project, people[0])
    assert sorted(dealt) == [(number, [FOGGY]) for number in range(1, 9)]


def test_settling_a_stuck_question_counts_though_the_image_is_not_finished(project, people):
    crowd.ask(project, [1], "foggy")
    crowd.answer_hand(project, people[0])
    assert decisions.settle(project, crowd.admin_of(project), [1]) == 1
    assert (crowd.image(project, 1).state, open_ids(project)) == (ImageState.POOL, set())


def test_a_question_returns_with_its_attribute(project, people):
    crowd.ask(project, [1], "foggy")
    for retired, still_open in ((True, set()), (False, {1})):
        configure.set_retired(project, FOGGY, retired)
        assert open_ids(project) == still_open


def test_a_closed_tab_does_not_hold_up_an_automatic_round(project, people, pass_time):
    configure.change_settings(project, auto_finish=0.05)
    crowd.ask(project, [1, 2, 3], "foggy", ahead=[4, 5, 6])
    assert [it.id for it in dealing.deal(project, people[0], "closed").images] == [1, 2, 3]
    pass_time(minutes=2)
    assert [it.id for it in dealing.deal(project, people[0], "open").images] == [1, 2, 3]


def test_an_excluded_raters_question_is_asked_again_and_no_other(project, people):
    crowd.ask(project, [1], "foggy")
    answer(project, people)
    exclusion.set_excluded(project, crowd.admin_of(project), people[0].id, True)
    assert crowd.answer_hand(project, *crowd.team(project, 1, "new")) == [(1, [FOGGY])]


def test_a_new_attribute_is_still_to_come_for_an_image_that_is_partly_answered(project, people):
    crowd.ask(project, [1], "foggy")
    answer(project, people)
    rainy = configure.add_attribute(project, "rainy").id
    decisions.decide(project, crowd.admin_of(project), 1, {SUNNY: True})
    assert crowd.image(project, 1).state is ImageState.POOL
    crowd.ask(project, [1], "rainy")
    assert answer(project, people) == [(1, [rainy])]
    assert crowd.image(project, 1).state is ImageState.FINISHED
