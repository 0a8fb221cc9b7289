"""After an audit, the model gives the pairs before the cut, and people answer the others."""

from itertools import groupby

import pytest

from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, ratings
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.answers import count_answers
from annotator.crowd.finishing.audit_opening import open_audit
from annotator.crowd.finishing.report import report
from annotator.crowd.record import stored_state
from annotator.crowd.transactions import pending, read_labels
from annotator.exports.dataframes import load_dataframe
from annotator.exports.exporter import Format
from db.tables import Image
from db.vocabulary import ImageState, Split
from tests.annotator.crowd.finishing.by_pairs import world
from tests.annotator.crowd.finishing.by_pairs.world import (
    ATTRIBUTES,
    FOGGY,
    MAX_ERROR,
    RAINY,
    SUNNY,
    Recount,
    accept_as_recounted,
    asked_pairs,
    images_of,
    model_labels,
    truth,
    votes,
)
from tests.support import audits, crowd
from tests.support.record import assert_state_follows


def answer(project, rater, image_id, label):
    """One answer at the desk, to whatever is asked of an image that the rater is dealt."""
    (card,) = (it for it in dealing.deal(project, rater).images if it.id == image_id)
    ratings.rate(project, rater, image_id, dict.fromkeys(card.attribute_ids, label))


def untouched(project, count):
    rows = crowd.images(project, Image.ratings_given == 0, Image.split == Split.TRAIN)
    return sorted(image.id for image in rows if image.state is ImageState.POOL)[:count]


def spent(project):
    return sum(image.ratings_given + image.ratings_needed for image in crowd.images(project))


@pytest.mark.both_databases
def test_the_rest_is_asked_in_runs_and_finishes_the_dataset_with_the_answers_foreseen(rated):
    recount = accept_as_recounted(rated)
    labels, foreseen = model_labels(rated), report(rated)
    assert images_of(labels) & images_of(recount.for_people()) & set(world.ANSWERED_FOR_SUNNY)
    runs = [tuple(asked) for asked, _ in groupby(audits.questions(rated).values())]
    assert len(runs) == len(set(runs)) > 3
    assert runs[:3] == [(SUNNY,), (FOGGY,), (RAINY,)]
    assert f"for {len(recount.for_people())} answers in all" in foreseen.summary

    audits.answer_queue(rated, truth)
    assert model_labels(rated) == labels
    assert votes(rated).keys() == world.EVERY_PAIR - labels.keys()
    with read_labels(rated) as session:
        assert count_answers(session) == (len(votes(rated)), len(world.EVERY_PAIR))
    assert report(rated).is_done
    assert audits.promised(rated) == foreseen.outcome.final_promise
    rows = load_dataframe(rated, Format.DATASET).set_index("file")[world.NAMES]
    for key, attribute_id in world.EVERY_PAIR:
        label = labels.get((key, attribute_id), truth(key, attribute_id))
        assert rows.loc[f"{key}.jpg"].iloc[attribute_id - 1] == label
    assert_state_follows(rated)


@pytest.mark.both_databases
@pytest.mark.parametrize("when", ["trained", "rated"])
def test_an_image_that_is_open_or_disputed_for_one_question_gets_all_its_labels(at_stage, when):
    project = at_stage(when)
    first, second = crowd.team(project, 2)
    configure.change_settings(project, rounds_ahead=0)
    disputed, started, held = three = untouched(project, 3)
    crowd.ask(project, three, "foggy")
    dealing.deal(project, first)
    answer(project, first, disputed, 1)
    answer(project, second, disputed, 0)
    answer(project, first, started, truth(started, FOGGY))
    if when == "trained":
        open_audit(project, MAX_ERROR)
        frozen = {pair for pair in Recount(project).ranks if pair[0] in three}
        assert frozen == {(image_id, each) for image_id in three for each in (SUNNY, RAINY)}
        audits.answer_queue(project, truth, but=three)
    assert crowd.image(project, disputed).state is ImageState.DISPUTED

    accept_as_recounted(project)
    assert (started, FOGGY) in asked_pairs(project)
    assert report(project).outcome.disputed == 1
    audits.answer_queue(project, truth)
    assert not report(project).is_done
    decisions.decide_by_the_mean(project, crowd.admin_of(project), [disputed])
    assert report(project).is_done
    assert {crowd.image(project, key).state for key in (disputed, started, held)} == {"finished"}
    assert_state_follows(project)


def test_an_image_that_is_taken_up_while_the_audit_opens_is_asked_for_all_that_it_froze(
    trained, opened
):
    (rater,), drawn = crowd.team(trained, 1), audits.sample(opened)[-1]
    crowd.ask(trained, [drawn], "foggy")
    open_audit(
        trained, MAX_ERROR, progress=lambda *_: dealing.deal(trained, rater, draw_ahead=False)
    )
    assert audits.questions(trained)[drawn] == list(ATTRIBUTES)
    assert asked_pairs(trained) == asked_pairs(opened)


@pytest.mark.both_databases
def test_what_people_answered_of_the_rest_outlasts_an_undo_and_a_discard(accepted):
    labels, questions = model_labels(accepted), audits.questions(accepted)
    answered = audits.answer_queue(accepted, truth, but=list(questions)[::2])
    given = votes(accepted)

    acceptance.undo(accepted)
    assert (model_labels(accepted), asked_pairs(accepted)) == ({}, set())
    assert_state_follows(accepted)
    accept_as_recounted(accepted)
    assert model_labels(accepted) == labels
    assert audits.questions(accepted).keys() == questions.keys() - answered.keys()

    acceptance.discard(accepted)
    assert (model_labels(accepted), asked_pairs(accepted), votes(accepted)) == ({}, set(), given)
    audits.add_model(accepted, every=world.chance)
    open_audit(accepted, MAX_ERROR)
    assert Recount(accepted).ranks.keys().isdisjoint(given)
    audits.answer_queue(accepted, truth)
    acceptance.accept(accepted)
    assert model_labels(accepted).keys() | asked_pairs(accepted) == (
        world.EVERY_PAIR - votes(accepted).keys()
    )
    assert_state_follows(accepted)


@pytest.mark.parametrize("step", ["Writing the model's labels", "Opening images"])
def test_an_acceptance_that_is_killed_halfway_ends_as_a_whole_one_does(
    rated, accepted, monkeypatch, step
):
    def kill(at, done, _total):
        if at == step and done >= 40:
            raise KeyboardInterrupt

    monkeypatch.setattr(stored_state, "BATCH_IMAGES", 40)
    foreseen = report(rated).outcome
    with pytest.raises(KeyboardInterrupt):
        acceptance.accept(rated, progress=kill)
    assert model_labels(rated)
    assert asked_pairs(rated) < asked_pairs(accepted)
    assert report(rated).outcome == foreseen
    assert_state_follows(rated)

    pending.apply(rated)
    assert model_labels(rated) == model_labels(accepted)
    assert list(audits.questions(rated).items()) == list(audits.questions(accepted).items())


def test_a_label_that_an_admin_reopened_is_foreseen_as_peoples(accepted):
    labels = model_labels(accepted)
    being_rated = audits.open_ids(accepted)  # for another attribute
    image_id, attribute_id = pair = min(it for it in labels if it[0] in being_rated)
    decisions.reopen(accepted, crowd.admin_of(accepted), [image_id], [attribute_id])
    assert pair in asked_pairs(accepted)
    acceptance.undo(accepted)
    foreseen = report(accepted).outcome
    acceptance.accept(accepted)
    assert foreseen.model_labels == len(model_labels(accepted)) == len(labels) - 1
    assert foreseen.rest_answers == len(asked_pairs(accepted))


def test_the_shortfall_is_what_the_budget_lacks_and_its_bound_is_that_of_a_cut_that_fits(rated):
    recount, room = Recount(rated), 30
    configure.change_settings(rated, budget=spent(rated) + 2 * room)
    short = report(rated).outcome.shortfall
    wider = next(
        cut
        for cut in range(recount.cut, recount.audit.ranks + 1)
        if len(images_of(recount.for_people(cut=cut))) <= room
    )
    assert short.ratings == 2 * (len(images_of(recount.for_people())) - room)
    assert short.bound == recount.design.bound(sum(it < wider for it in recount.error_ranks))


def test_the_rest_opens_just_when_no_shortfall_is_left_even_beside_an_open_question(rated):
    (rater,), recount = crowd.team(rated, 1), Recount(rated)
    image_id = min(key for key, each in recount.for_people() if each == RAINY and key > 100)
    crowd.ask(rated, [image_id], "foggy")
    answer(rated, rater, image_id, 1)
    configure.change_settings(rated, budget=(budget := spent(rated) + 2))
    lacking = report(rated).outcome.shortfall.ratings
    acceptance.accept(rated)

    configure.change_settings(rated, budget=budget + lacking - 1)
    assert report(rated).outcome.shortfall.ratings == 1
    assert asked_pairs(rated) == {(image_id, FOGGY)}
    configure.change_settings(rated, budget=budget + lacking)
    assert report(rated).outcome.shortfall is None
    assert asked_pairs(rated) == Recount(rated).for_people()


def test_labels_that_are_decided_early_confirm_the_sample_and_finish_the_rest(trained):
    configure.change_settings(trained, raters=3, stop_when_decided=True)
    open_audit(trained, MAX_ERROR)
    for rater in crowd.team(trained, 3):
        crowd.answer_hand(trained, rater, truth)
    assert report(trained).unanswered == 0
    accept_as_recounted(trained)
    audits.answer_queue(trained, truth)
    assert report(trained).is_done
    assert {len(given) for given in votes(trained).values()} == {2}
    assert report(trained).unchecked.labels == 0
