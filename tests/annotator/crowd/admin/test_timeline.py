import pytest

from annotator.base import clock
from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions, exclusion, timeline
from annotator.crowd.desk import dealing, disputes, gold_and_examples, ratings
from annotator.crowd.record import stored_state
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from db.tables import Event
from db.vocabulary import EventKind, ReferenceUse
from tests.support import crowd

SUNNY, FOGGY = 1, 2


@pytest.fixture
def admin(project):
    return crowd.admin_of(project)


def story(project, admin, image_id):
    entries = timeline.view(project, admin, image_id).entries
    return [f"{entry.who.name} {entry.text}" if entry.who else entry.text for entry in entries]


def test_a_dispute_is_told_in_order_with_the_ratings_that_were_changed(project, admin):
    team = crowd.team(project, 5)
    image_id = crowd.rate(project, raters=team, sunny=[0.2])
    crowd.rate(project, image_id, team, sunny=[0, 0, 1, 1, 1])
    disputes.answer(project, team[0], image_id, {SUNNY: 0.4}, "Shadows {text}")
    disputes.answer(project, team[1], image_id, {SUNNY: 0})
    decisions.decide(project, admin, image_id, {SUNNY: True, FOGGY: False})

    assert story(project, admin, image_id) == [
        "rater 1 rated sunny 0.2, foggy 0.",
        "rater 1 changed their rating to sunny 0 (was 0.2), foggy 0.",
        "rater 2 rated sunny 0, foggy 0.",
        *(f"rater {number} rated sunny 1, foggy 0." for number in (3, 4, 5)),
        "The raters disagreed, so any others who were free were asked too: 5 raters in all.",
        "Discussion of sunny opened.",
        "rater 1 saw the ratings of sunny.",
        "rater 1 commented: Shadows {text}",
        "rater 1 revised their rating to sunny 0.4 (was 0).",
        "rater 2 saw the ratings of sunny.",
        "rater 2 confirmed sunny 0.",
        "admin decided sunny yes, foggy no.",
        "admin saw the ratings of sunny and foggy.",
    ]
    first = timeline.view(project, admin, image_id).raters[0]
    assert (first.blind, first.revised) == ({SUNNY: 0, FOGGY: 0}, {SUNNY: 0.4})


def test_imports_are_told_and_a_rating_without_a_time_comes_first(project, admin, tmp_path):
    [image_id] = crowd.add_rows(project, 1)
    (tmp_path / "labels.csv").write_text("file,sunny,foggy\n1.jpg,1,0\n")
    (tmp_path / "ratings.csv").write_text("file,rater,sunny,foggy\n1.jpg,guest,0.5,0\n")
    add_labels(project, tmp_path / "labels.csv")
    add_ratings(project, tmp_path / "ratings.csv")
    assert story(project, admin, image_id)[:2] == [
        "guest rated sunny 0.5, foggy 0, in an imported table.",
        "Labels were imported: sunny yes, foggy no.",
    ]
    assert timeline.view(project, admin, image_id).attributes[0].can_reopen


@pytest.mark.parametrize("kind", sorted(set(EventKind) - {"welcomed", "settings_changed"}))
def test_every_kind_of_event_that_bears_on_an_image_has_words(project, admin, kind):
    [image_id] = crowd.add_rows(project, 1)
    with project.write() as session:
        session.add(Event(kind=kind, at=clock.now(), image_id=image_id, attribute_id=SUNNY))
    assert len(story(project, admin, image_id)) == 1


def test_a_report_keeps_its_reason_and_a_retired_attribute_its_name(project, admin):
    image_id = crowd.rate(project, foggy=[0.7])
    [rater] = crowd.team(project, 1)
    report = {"image_id": image_id, "user_id": rater.id, "text": "All black"}
    with project.write() as session:
        stored_state.record(session, [Event(kind=EventKind.REPORTED_UNUSABLE, **report)])
    configure.set_retired(project, FOGGY, True)
    assert story(project, admin, image_id)[:2] == [
        "imported 0 rated sunny 0, foggy 0.7.",
        "rater 1 reported it as unusable: All black",
    ]


def test_an_image_that_an_exclusion_reopened_says_so_until_it_is_finished(project, admin):
    team = crowd.team(project, 6)
    finished = crowd.rate(project, raters=team, sunny=[1] * 5)
    started = crowd.rate(project, raters=team, sunny=[1] * 2)
    exclusion.set_excluded(project, admin, team[0].id, True)

    found = timeline.view(project, admin, finished)
    assert "open again because rater 1 was excluded" in found.why_open_again
    assert [own.rater.excluded for own in found.raters] == [True, False, False, False, False]
    assert "rater 1 was excluded, so their ratings stopped counting." in story(
        project, admin, finished
    )
    assert timeline.view(project, admin, started).why_open_again is None
    crowd.rate(project, finished, team[5:], sunny=[1])
    assert timeline.view(project, admin, finished).why_open_again is None


def test_an_admin_who_has_seen_the_ratings_cannot_rate_blind(project, admin):
    image_id = crowd.rate(project, sunny=[1, 1])
    dealing.deal(project, admin)
    timeline.view(project, admin, image_id)
    with pytest.raises(FivefoldError, match="seen the other ratings"):
        ratings.rate(project, admin, image_id, crowd.everything(project, 1))


def test_a_look_at_an_unrated_image_leaves_no_trace_and_a_second_look_no_more(project, admin):
    [unrated], rated = crowd.add_rows(project, 1), crowd.rate(project, sunny=[1])
    assert story(project, admin, unrated) == []
    first_look = story(project, admin, rated)
    assert story(project, admin, rated) == first_look


def test_the_strength_offered_for_gold_is_the_present_one_and_never_undoes_a_label(project, admin):
    def offered(image_id):
        return [a.suggested_strength for a in timeline.view(project, admin, image_id).attributes]

    assert offered(crowd.add_rows(project, 1)[0]) == [None, None]
    image_id = crowd.rate(project, sunny=[0.8] * 5, foggy=[0.4999] * 5)
    assert offered(image_id) == [0.8, None]  # it would be shown as 0.5, which is a yes
    decisions.decide(project, admin, image_id, {SUNNY: False})
    assert offered(image_id) == [None, None]
    gold_and_examples.set_reference(
        project, admin, image_id, ReferenceUse.GOLD, {SUNNY: 0.1, FOGGY: 1}
    )
    assert offered(image_id) == [0.1, 1]


def test_a_rater_and_an_unknown_image_are_refused(project, admin):
    team = crowd.team(project, 1)
    image_id = crowd.rate(project, raters=team, sunny=[1])
    with pytest.raises(FivefoldError, match="Only an admin"):
        timeline.view(project, team[0], image_id)
    with pytest.raises(FivefoldError, match="no such image"):
        timeline.view(project, admin, image_id + 1)
