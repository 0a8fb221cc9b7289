import re

import pytest
from sqlalchemy import select

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, ratings
from annotator.crowd.desk.wait_reasons import WaitReason
from annotator.crowd.finishing import acceptance, audit_opening
from annotator.crowd.finishing.audit_opening import open_audit
from annotator.crowd.finishing.report import report
from annotator.crowd.queue import rounds
from db.tables import AuditImage, Image
from db.vocabulary import Source, Split
from tests.support import audits, crowd
from tests.support.audits import FOGGY, MAX_ERROR, SUNNY, live, open_ids, sample


def candidates(project):
    query = select(AuditImage.image_id).filter_by(audit_id=live(project).id)
    with project.read() as session:
        return session.scalars(query.order_by(AuditImage.rank)).all()


def retrain(project, **model):
    audits.add_model(project, **model)
    with project.write() as session:
        rounds.open_round(session)


def test_an_audit_freezes_the_unrated_images_outside_the_test_sample(trained):
    usable = [image.id for image in crowd.images(trained, Image.split != Split.TEST)]
    finished, started, unusable, *unrated = sorted(usable)
    audits.rate_all(trained, [finished])
    audits.rate_all(trained, [started], raters=[0])
    decisions.set_aside(trained, crowd.admin_of(trained), [unusable])
    with trained.write() as session:
        rounds.open_round(session)

    open_audit(trained, MAX_ERROR)

    audit = live(trained)
    assert sorted(candidates(trained)) == unrated
    assert (audit.max_error, audit.images, audit.candidates) == (0.1, 499, 487)
    assert audit.ranks == 2 * 487
    assert audit.sample == len(sample(trained)) >= 20  # fewer could not rule out a tenth
    assert open_ids(trained) == {started, *sample(trained)}  # the round's picks would be wasted
    assert audits.model_labelled(trained) == []


def test_the_sample_comes_through_the_desk_in_no_telling_order_and_then_raters_wait(opened):
    configure.change_settings(opened, round_size=500)
    rater, *_ = crowd.team(opened, 1)
    in_the_queue = [image.id for image in crowd.images(opened, Image.position > 0)]
    assert sorted(in_the_queue) == sample(opened) != in_the_queue
    card, *_ = dealing.deal(opened, rater).images
    assert (card.id, card.attribute_ids) == (in_the_queue[0], [SUNNY, FOGGY])
    ratings.rate(opened, rater, card.id, crowd.everything(opened, audits.truth(card.id)))
    assert report(opened).outcome is None

    audits.rate_all(opened, sample(opened), raters=range(4))
    assert dealing.deal(opened, rater).wait is WaitReason.FINISHING
    assert open_ids(opened) == set()


def test_a_retrain_changes_neither_the_sample_nor_the_labels(opened):
    drawn = sample(opened)
    retrain(opened, sunny=lambda image_id: 1 - audits.guess(image_id))
    retrain(opened, sunny=lambda image_id: 1 - audits.guess(image_id))
    assert sample(opened) == drawn
    assert open_ids(opened) > set(drawn)

    audits.rate_all(opened, drawn)
    acceptance.accept(opened)
    labelled, rest = audits.model_labelled(opened, SUNNY), open_ids(opened)
    assert len(labelled) > 150
    for image_id in labelled[:20]:
        assert crowd.consensus(opened, image_id)["sunny"].label == (audits.guess(image_id) >= 0.5)
    retrain(opened)
    assert (audits.model_labelled(opened, SUNNY), open_ids(opened)) == (labelled, rest)


def test_another_audit_needs_a_new_model_and_gets_half_the_remaining_risk(rated):
    first, drawn = live(rated), sample(rated)
    with pytest.raises(FivefoldError, match="already has an audit"):
        open_audit(rated, MAX_ERROR)
    acceptance.discard(rated)
    with pytest.raises(FivefoldError, match="This model has had its audit"):
        open_audit(rated, MAX_ERROR)

    audits.add_model(rated)
    open_audit(rated, MAX_ERROR)
    assert live(rated).risk == pytest.approx((0.05 - first.risk) / 2)
    assert not set(sample(rated)) & set(drawn)


def test_an_opening_that_is_cut_short_leaves_nothing_and_spends_nothing(
    trained, opened, monkeypatch
):
    def interrupt(_step, done, _total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(audit_opening, "_ROWS_AT_ONCE", 100)
    with pytest.raises(KeyboardInterrupt):
        open_audit(trained, MAX_ERROR, progress=interrupt)
    assert (live(trained), open_ids(trained)) == (None, set())
    open_audit(trained, MAX_ERROR)
    assert (live(trained).risk, sample(trained)) == (live(opened).risk, sample(opened))
    with trained.read() as session:
        assert set(session.scalars(select(AuditImage.audit_id))) == {live(trained).id}


def test_a_model_that_has_not_seen_much_of_the_pool_spends_no_risk(trained):
    audits.add_model(trained, image_ids=list(range(1, 301)))
    with pytest.raises(FivefoldError, match=r"has not seen 19. unrated images"):
        open_audit(trained)
    assert live(trained) is None


def test_a_change_of_attributes_during_the_opening_stops_it(trained):
    with pytest.raises(FivefoldError, match="The project changed"):
        open_audit(trained, progress=lambda *_: configure.set_retired(trained, FOGGY, True))
    assert live(trained) is None


def test_images_that_the_model_has_not_seen_go_to_people(trained):
    unseen = {*range(1, 20)}
    audits.add_model(
        trained,
        sunny=lambda image_id: float("nan") if image_id in unseen else audits.guess(image_id),
        image_ids=list(range(10, 501)),
    )
    open_audit(trained, MAX_ERROR)
    assert not unseen & set(candidates(trained))
    audits.rate_all(trained, sample(trained))
    acceptance.accept(trained)
    assert unseen <= open_ids(trained)


def test_the_model_answers_only_for_what_people_had_not_settled(trained):
    decisions.decide_many(trained, crowd.admin_of(trained), range(1, 501), FOGGY, True)
    open_audit(trained, MAX_ERROR)
    audits.rate_all(trained, sample(trained))
    acceptance.accept(trained)
    first, *others = audits.model_labelled(trained)
    assert len(others) > 150
    sources = {name: cell.source for name, cell in crowd.consensus(trained, first).items()}
    assert sources == {"sunny": Source.MODEL, "foggy": Source.ADMIN}


def test_an_audit_that_cannot_be_held_is_refused_with_the_reason(project, trained):
    def refusal(of, *arguments, **options):
        with pytest.raises(FivefoldError) as refused:
            open_audit(of, *arguments, **options)
        assert live(of) is None
        return str(refused.value)

    assert "no model yet" in refusal(project)
    for max_error in (0, -0.1, 5, float("nan")):
        assert "For 5%, give 0.05" in refusal(trained, max_error)
    assert "Only an admin" in refusal(trained, by=crowd.team(trained, 1)[0])
    configure.change_settings(trained, budget=21)
    assert re.search(r"needs \d+ images rated, and the budget has room for 10\.", refusal(trained))
    audits.add_model(trained, attribute_ids=[SUNNY])
    assert 'has not learnt "foggy"' in refusal(trained)
    audits.add_model(trained, image_ids=[9999])
    assert "no labels for the unrated images" in refusal(trained)


def test_a_lowered_budget_closes_the_sample_last_and_a_raised_one_brings_it_back(opened):
    retrain(opened)
    drawn = set(sample(opened))
    configure.change_settings(opened, budget=2 * len(drawn))
    assert open_ids(opened) == drawn
    configure.change_settings(opened, budget=20)
    assert len(open_ids(opened)) == 10
    with pytest.raises(FivefoldError, match=f"{len(drawn)} images to go"):
        acceptance.accept(opened)
    configure.change_settings(opened, budget=None)
    assert open_ids(opened) == drawn
