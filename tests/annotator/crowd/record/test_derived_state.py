import pytest
from sqlalchemy import func, select

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from db.tables import Rating
from tests.support.crowd import (
    admin_of,
    by_id,
    consensus,
    image,
    rate,
    team,
)


def test_a_mean_of_exactly_one_half_is_a_label(project):
    sunny = consensus(project, rate(project, sunny=[0.3, 0.4, 0.7, 0.7, 0.4]))["sunny"]
    assert (sunny.label, sunny.strength, sunny.source) == (True, 0.5, "crowd")
    assert sunny.variance == pytest.approx(0.035)


def test_a_millionth_less_is_not(project):
    assert not consensus(project, rate(project, sunny=[0.5] * 4 + [0.499999]))["sunny"].label


def test_four_raters_are_not_enough_and_the_image_joins_the_queue(project):
    image_id = rate(project, sunny=[1] * 4)
    assert consensus(project, image_id)["sunny"].label is None
    assert (image(project, image_id).state, image(project, image_id).ratings_needed) == ("open", 1)


def test_one_person_five_times_is_one_rater_whose_last_word_counts(project):
    image_id = rate(project, raters=team(project, 1) * 5, sunny=[1, 1, 1, 1, 0.2])
    sunny = consensus(project, image_id)["sunny"]
    assert (sunny.raters, sunny.strength, sunny.label) == (1, 0.2, None)
    with project.read() as session:
        assert session.scalar(select(func.count(Rating.id))) == 5


def test_someone_working_alone_has_no_variance_and_no_dispute(project):
    configure.change_settings(project, raters=1)
    sunny = consensus(project, rate(project, sunny=[0.5]))["sunny"]
    assert (sunny.label, sunny.variance) == (True, None)
    assert image(project, rate(project, sunny=[0, 1])).state == "finished"


def test_a_dispute_is_about_one_attribute_and_keeps_the_image_unfinished(project):
    image_id = rate(project, sunny=[0, 0, 1, 1, 1], foggy=[0.9] * 5)
    assert consensus(project, image_id)["sunny"].label is None
    assert consensus(project, image_id)["foggy"].label is True
    assert image(project, image_id).state == "disputed"


def test_an_admins_decision_outranks_the_crowd_and_the_strength_stays_the_mean(project):
    image_id = rate(project, sunny=[0.8] * 5)
    decisions.decide(project, admin_of(project), image_id, by_id(project, sunny=False))
    rate(project, image_id, team(project, 1), sunny=[0.2])
    sunny = consensus(project, image_id)["sunny"]
    assert (sunny.label, sunny.source, sunny.strength) == (False, "admin", 0.7)


def test_changing_a_setting_judges_every_image_again(project):
    three, split = rate(project, sunny=[1] * 3), rate(project, sunny=[0, 0, 1, 1, 1])

    def states():
        return [image(project, image_id).state for image_id in (three, split)]

    configure.change_settings(project, raters=3, variance_threshold=0.4)
    assert states() == ["finished", "finished"]
    configure.change_settings(project, raters=5, variance_threshold=0.0625)
    assert states() == ["open", "disputed"]


def test_a_bad_setting_is_refused_by_name(project):
    with pytest.raises(FivefoldError, match='"raters" cannot be 0'):
        configure.change_settings(project, raters=0)


def test_ratings_follow_attributes_that_swap_names(project):
    image_id = rate(project, sunny=[1] * 5)
    configure.edit_attributes(project, by_id(project, sunny=("foggy", ""), foggy=("sunny", "")))
    assert consensus(project, image_id)["foggy"].label is True
