import pytest

from annotator.crowd.admin import exclusion
from annotator.crowd.desk import gold_and_examples, ratings
from annotator.crowd.record import stored_state
from annotator.quality import screening_job
from annotator.quality.rater_reports import Bias
from db.tables import Event
from db.vocabulary import EventKind, ReferenceUse, Stage
from tests.support import crowd


def reports(project):
    return {report.user.name: report for report in screening_job.latest_reports(project).reports}


def test_those_who_have_not_rated_have_no_report(project):
    crowd.team(project, 2)
    assert reports(project) == {}


def test_a_changed_answer_is_one_image_and_discussion_is_no_part_of_the_pace(project):
    (rater,), (first, second) = crowd.team(project, 1), crowd.add_rows(project, 2)
    answers = [(first, Stage.BLIND, 4), (first, Stage.BLIND, 6), (second, Stage.BLIND, 90)]
    with project.write() as session:
        for image, stage, seconds in [*answers, (first, Stage.REVISED, 300)]:
            new = ratings.NewRating(image, rater.id, {1: 0}, stage, seconds=seconds)
            ratings.store(session, [new])
    own = reports(project)["rater 1"].figures
    assert (own.images, own.seconds, own.correlation, own.biases) == (2, 6, None, {})


def test_gold_error_leaves_out_examples_and_what_the_rater_practised_on(project):
    team, admin = crowd.team(project, 2), crowd.admin_of(project)
    for use, vote in [(ReferenceUse.EXAMPLE, 0), (ReferenceUse.GOLD, 0.8), (ReferenceUse.GOLD, 1)]:
        image = crowd.rate(project, raters=team, sunny=[vote, vote])
        gold_and_examples.set_reference(project, admin, image, use, {1: 1, 2: 0})
    with project.write() as session:
        stored_state.record(
            session, [Event(kind=EventKind.PRACTISED, image_id=image, user_id=team[0].id)]
        )
    assert [(r.figures.gold_images, r.figures.gold_error) for r in reports(project).values()] == [
        (1, pytest.approx(0.1)),
        (2, pytest.approx(0.05)),
    ]


def test_a_flagged_rater_comes_first_counts_until_excluded_and_is_still_shown_then(project):
    team = crowd.team(project, 3)
    for image in range(20):
        crowd.rate(project, raters=team, sunny=[image % 2, image % 2, 1])
    report, *others = reports(project).values()
    assert (report.user.name, report.to_review, report.user.excluded) == ("rater 3", True, False)
    assert report.figures.why.startswith("Over 20 images, the standard deviation")
    assert others[0].figures.biases[1] == Bias(-0.25, 20)

    exclusion.set_excluded(project, crowd.admin_of(project), team[2].id, True)
    report, *others = reports(project).values()
    assert (report.to_review, report.figures.biases[1]) == (False, Bias(0.5, 20))
    assert others[0].figures.biases[1] == Bias(0, 20)
