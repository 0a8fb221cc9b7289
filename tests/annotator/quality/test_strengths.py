from annotator.crowd.admin import configure, exclusion
from annotator.crowd.desk import ratings
from annotator.crowd.record import stored_state
from annotator.quality.strengths import blind, current, load_strengths
from db.tables import Event
from db.vocabulary import EventKind, Stage
from tests.support import crowd


def loaded(project):
    with project.read() as session:
        return load_strengths(session)


def test_only_the_latest_strength_of_each_stage_is_used(project):
    first, second = crowd.team(project, 2)
    image = crowd.rate(project, raters=[first, second], sunny=[0.1, 0.2], foggy=[0.9, 0.8])
    with project.write() as session:
        for user, millionths, stage in [
            (second, 400_000, Stage.REVISED),
            (second, 500_000, Stage.REVISED),
            (first, 300_000, Stage.BLIND),
            (second, 250_000, Stage.BLIND),
        ]:
            ratings.store(session, [ratings.NewRating(image, user.id, {1: millionths}, stage)])
    assert sorted(blind(loaded(project))["strength"]) == [0.25, 0.3, 0.8, 0.9]
    assert sorted(current(loaded(project))["strength"]) == [0.3, 0.5, 0.8, 0.9]


def test_excluded_raters_retired_attributes_and_unusable_images_are_left_out(project):
    team = crowd.team(project, 2)
    crowd.rate(project, raters=team, sunny=[0.1, 0.2], foggy=[0.3, 0.4])
    broken = crowd.rate(project, raters=team, sunny=[0.5, 0.6])
    exclusion.set_excluded(project, crowd.admin_of(project), team[0].id, True)
    configure.set_retired(project, 2, True)
    with project.write() as session:
        stored_state.record(session, [Event(kind=EventKind.SET_ASIDE, image_id=broken)])
    assert list(blind(loaded(project))["strength"]) == [0.2]
    assert list(current(loaded(project))["strength"]) == [0.2]
