import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import decisions
from annotator.crowd.desk import gold_and_examples
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.audit_opening import open_audit
from annotator.crowd.finishing.report import report
from annotator.crowd.record.audit_findings import load_findings
from annotator.intake.images import add_images
from annotator.upkeep.removal import remove_images
from db.vocabulary import ReferenceUse
from learning.finishing.audit_error_bound import unseen_error_bound
from tests.support import audits, crowd
from tests.support.audits import FOGGY, SUNNY, WRONG_FROM, live, sample
from tests.support.pictures import write_pictures


def findings(project):
    with project.read_as_stored() as session:
        return load_findings(session, live(project))


def remove(project, image_ids):
    remove_images(project, image_ids, with_ratings=True)


def test_anything_short_of_the_crowds_word_for_the_models_labels_is_an_error(opened):
    admin, ids = crowd.admin_of(opened), iter(i for i in sample(opened) if i % 2)  # all sunny
    right = {
        "agreed": crowd.rate(opened, next(ids), sunny=[1, 0.8]),
        "decided with the mean": crowd.rate(opened, next(ids), sunny=[1, 0.2]),
    }
    wrong = {
        "settled early": crowd.rate(opened, next(ids), sunny=[1]),
        "contradicted": crowd.rate(opened, next(ids), sunny=[0, 0]),
        "in one label": crowd.rate(opened, next(ids), sunny=[1, 1], foggy=[1, 1]),
        "disputed": crowd.rate(opened, next(ids), sunny=[1, 0.2]),
        "unusable": crowd.rate(opened, next(ids), sunny=[1, 1]),
        "overruled": crowd.rate(opened, next(ids), sunny=[1, 1]),
        "rescued by the admin": crowd.rate(opened, next(ids), sunny=[0, 0]),
        "decided unrated": next(ids),
        "gold": next(ids),
    }
    decisions.settle(opened, admin, [wrong["settled early"]])
    decisions.decide_by_the_mean(opened, admin, [right["decided with the mean"]])
    decisions.set_aside(opened, admin, [wrong["unusable"]])
    decisions.decide(opened, admin, wrong["overruled"], {SUNNY: False})
    for case in ("rescued by the admin", "decided unrated"):
        decisions.decide(opened, admin, wrong[case], {SUNNY: True, FOGGY: False})
    gold_and_examples.set_reference(
        opened, admin, wrong["gold"], ReferenceUse.GOLD, {SUNNY: 1, FOGGY: 0}
    )

    is_error = {each.image_id: each.error_rank is not None for each in findings(opened).sample}
    assert [case for case, each in (right | wrong).items() if is_error[each]] == list(wrong)
    assert findings(opened).unrated == live(opened).sample - 11


def test_a_stuck_image_holds_up_the_result_until_the_admin_deals_with_it(opened):
    stuck, *others = sample(opened)
    audits.rate_all(opened, others)
    audits.rate_all(opened, [stuck], raters=[0])
    assert report(opened).outcome is None
    assert "waits for 1 stuck image" in report(opened).warnings[0]
    with pytest.raises(FivefoldError, match="1 image to go"):
        acceptance.accept(opened)

    decisions.set_aside(opened, crowd.admin_of(opened), [stuck])
    assert "Counted as errors: 1 image" in report(opened).warnings[0]
    acceptance.accept(opened)
    assert audits.model_labelled(opened)


def test_a_rare_attribute_that_would_vanish_is_shown_before_the_admin_accepts(opened):
    drawn, fog = sample(opened), findings(opened).design.tolerated
    for image_id in drawn[:fog]:
        crowd.rate(opened, image_id, sunny=[audits.truth(image_id)] * 2, foggy=[1, 1])
    audits.rate_all(opened, drawn[fog:])
    current, audit = report(opened), live(opened)
    sunny, foggy = current.outcome.misses

    assert (foggy.attribute, foggy.false_alarms) == ("foggy", 0)
    assert foggy.positives == foggy.missed == current.outcome.errors == fog
    assert foggy.limit == unseen_error_bound(fog, audit.sample, audit.candidates, 0.05) > fog
    assert sunny.positives == sum(audits.truth(each) for each in drawn if each < WRONG_FROM)
    assert sunny.missed + sunny.false_alarms == 0
    assert [warning for warning in current.warnings if '"foggy"' in warning]
    assert not [warning for warning in current.warnings if '"sunny"' in warning]


def test_removing_images_of_the_sample_neither_hides_an_error_nor_adds_one(accepted):
    drawn, before = sample(accepted), findings(accepted)
    wrong = [image_id for image_id in drawn if image_id >= WRONG_FROM]
    remove(accepted, [*drawn[:10], *wrong[:3], *audits.model_labelled(accepted)[:5]])
    after = findings(accepted)
    assert [it.error_rank for it in after.sample] == [it.error_rank for it in before.sample]
    assert report(accepted).accepted
    acceptance.undo(accepted)
    assert audits.model_labelled(accepted) == []


def test_an_image_removed_before_it_is_rated_is_an_error(opened):
    first, *others = sample(opened)
    remove(opened, [first])
    audits.rate_all(opened, others)
    assert findings(opened).unrated == 0
    (removed,) = (each for each in findings(opened).sample if each.image_id is None)
    assert removed.error_rank == removed.labels[FOGGY].rank < removed.labels[SUNNY].rank


def test_an_import_after_the_last_images_were_removed_is_outside_the_audit(trained, tmp_path):
    open_audit(trained, audits.MAX_ERROR)
    remove(trained, [499, 500])
    add_images(trained, write_pictures(tmp_path / "later", 2), prefix="later")
    later = [image.id for image in crowd.images(trained) if image.id > 498]
    audits.rate_all(trained, sample(trained))
    acceptance.accept(trained)
    assert sorted(later) == [501, 502]
    assert not {*audits.open_ids(trained), *audits.model_labelled(trained)} & set(later)
