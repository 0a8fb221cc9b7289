import random

import pytest
from sqlalchemy import func, select

from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import stuck
from annotator.crowd.people import accounts
from annotator.crowd.queue import rounds
from annotator.crowd.record import stored_state
from annotator.crowd.record.eligibility import can_give_needed_rating
from db.tables import Event, Image, User
from db.vocabulary import EventKind, ImageState
from tests.support import crowd

BARS = [(EventKind.SKIPPED, None), (EventKind.SPREAD_SEEN, 1), (EventKind.SPREAD_SEEN, 2)]


def by_definition(project):
    """Asks of every member of the team, for every image, whether they could help."""
    able = select(func.count(User.id)).where(stuck.takes_part(), can_give_needed_rating(User.id))
    able = able.correlate(Image).scalar_subquery()
    started = select(Image.id, able).where(Image.state == ImageState.OPEN, rounds.is_started())
    with project.read_as_stored() as session:
        return dict(session.execute(started.where(Image.ratings_needed > able)).all())


@pytest.mark.parametrize("staying", [4, 5, 6])
def test_the_shortcuts_find_exactly_what_the_definition_does(project, staying):
    people, rng = crowd.team(project, 7), random.Random(staying)
    for _ in range(20):
        raters = rng.sample(people, rng.randint(1, 4))
        image_id = crowd.rate(project, raters=raters, sunny=[1] * len(raters))
        events = [
            Event(
                kind=kind,
                attribute_id=attribute_id,
                image_id=image_id,
                user_id=rng.choice(people).id,
            )
            for kind, attribute_id in rng.choices(BARS, k=rng.randint(0, 7))
        ]
        with project.write() as session:
            stored_state.record(session, events)
    for person in people[staying:]:
        accounts.revoke(project, person.id)

    for foggy_retired in (False, True):
        configure.set_retired(project, 2, foggy_retired)
        expected = by_definition(project)
        assert {item.image.id: item.could_rate for item in stuck.stuck_images(project)} == expected
        assert 0 < len(expected) < 20


def test_raters_who_are_away_are_named_as_such(project, pass_time):
    crowd.rate(project, raters=crowd.team(project, 5), sunny=[1, 1])
    pass_time(days=4)
    (item,) = stuck.stuck_images(project)
    assert (item.file, item.could_rate, item.away) == ("1.jpg", 0, 3)


def test_the_admin_is_counted_on_only_beside_raters_who_are_all_simulated(project):
    crowd.admin_of(project)
    people = [accounts.invite(project, f"rater {n}", simulated=True).user for n in range(4)]
    crowd.rate(project, raters=people, sunny=[1] * 4)
    assert stuck.stuck_images(project) == []
    accounts.revoke(project, people[0].id)
    crowd.rate(project, raters=crowd.team(project, 1, "real"), sunny=[1])
    assert [item.image.id for item in stuck.stuck_images(project)] == [2]


def test_the_lists_are_cut_short_but_every_stuck_image_can_be_settled(project, monkeypatch):
    monkeypatch.setattr(stuck, "MAX_LISTED", 2)
    admin, ids = crowd.admin_of(project), [crowd.rate(project, sunny=[1]) for _ in range(6)]
    decisions.set_aside(project, admin, ids[:3])
    assert len(stuck.stuck_images(project)) == len(stuck.reported_images(project)) == 2
    assert decisions.settle(project, admin, stuck.stuck_ids(project)) == 3
