from annotator.crowd.admin import configure
from annotator.crowd.desk import dealing, ratings, stuck
from annotator.crowd.queue import rounds
from annotator.overview import next_steps as steps_module
from annotator.overview.next_steps import next_steps
from annotator.overview.status import status
from tests.support.crowd import add_rows, admin_of, everything, rate, team


def next_step(project):
    step = next(step for step in next_steps(status(project)) if not step.done)
    return step.title, step.detail


def test_an_empty_project_leads_from_images_to_the_first_retrain(project):
    configure.change_settings(project, raters=3, round_size=4)
    admin = admin_of(project)
    assert next_step(project)[0] == "Add images"
    add_rows(project, 30)
    assert next_step(project)[0] == "Invite raters"
    people = [admin, *team(project, 2)]
    assert next_step(project)[0] == "Rate"
    for left in (4, 3, 2, 1):
        dealing.deal(project, admin)
        images = "1 image" if left == 1 else f"{left} images"
        assert next_step(project)[1].startswith(f"{images} to go until round 1 is done.")
        for rater in people:
            card = dealing.deal(project, rater).images[0]
            ratings.rate(project, rater, card.id, everything(project, 1))
    assert dealing.deal(project, admin).images  # drawn ahead, and no part of round 1
    assert next_step(project)[0] == "Retrain"


def test_a_retrain_that_opens_nothing_does_not_end_the_round(project):
    configure.change_settings(project, raters=1)
    add_rows(project, 2)
    dealing.deal(project, admin_of(project))
    with project.write() as session:
        assert rounds.open_round(session) == (1, 0)
    assert next_step(project) == ("Rate", "2 images to go until round 1 is done.")


def test_stuck_images_beyond_the_list_do_not_pass_for_work_that_can_be_done(project, monkeypatch):
    for module in (stuck, steps_module):
        monkeypatch.setattr(module, "MAX_LISTED", 2)
    add_rows(project, 3)
    with project.write() as session:
        rounds.open_round(session)
    for image_id in (1, 2, 3):
        rate(project, image_id, sunny=[1])
    (detail,) = (step.detail for step in next_steps(status(project)) if step.title == "Rate")
    assert detail == "3 images to go until round 1 is done. Many images are stuck; see below."
