import pandas as pd
import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, gold_and_examples, onboarding, ratings
from annotator.crowd.desk.wait_reasons import WaitReason
from annotator.crowd.people import permissions
from annotator.exports.exporter import Format, export
from db.vocabulary import ReferenceUse
from tests.support.crowd import add_rows, admin_of, consensus, everything, image, rate, team


def make(project, use, image_ids):
    admin = admin_of(project)
    for image_id in image_ids:
        gold_and_examples.set_reference(project, admin, image_id, use, {1: 0.8, 2: 0.1})


def work(project, rater, count):
    cards = []
    for _ in range(count):
        cards.append(dealing.deal(project, rater).images[0])
        ratings.rate(project, rater, cards[-1].id, everything(project, 0))
    return cards


def test_one_image_in_so_many_is_gold_and_looks_like_any_other(project):
    configure.change_settings(project, gold_every=5, budget=150)
    gold = add_rows(project, 40)[:6]
    make(project, ReferenceUse.GOLD, gold)
    configure.add_attribute(project, "added later")
    cards = work(project, team(project, 1)[0], 25)[5:]
    assert [sum(card.id in gold for card in cards[at : at + 5]) for at in range(0, 20, 5)] == [
        1
    ] * 4
    assert len({card.id for card in cards}) == 20
    assert all(card.attribute_ids == [1, 2, 3] for card in cards)
    assert {consensus(project, image_id)["sunny"].label for image_id in gold} == {True}


def test_gold_that_was_practised_on_checks_nobody(project):
    configure.change_settings(project, gold_every=2)
    gold, (rater,) = add_rows(project, 30)[:4], team(project, 1)
    make(project, ReferenceUse.GOLD, gold)
    practised = {item.image.id for item in onboarding.start_practice(project, rater)}
    assert len(practised) == 2
    assert {card.id for card in work(project, rater, 12)}.intersection(gold) == set(
        gold
    ) - practised


def test_raters_may_see_examples_but_not_gold(project):
    (example, gold), (rater,) = add_rows(project, 2), team(project, 1)
    make(project, ReferenceUse.EXAMPLE, [example])
    make(project, ReferenceUse.GOLD, [gold])
    (shown,) = onboarding.guide(project, rater).examples
    assert (shown.image.id, shown.strengths) == (example, {1: 0.8, 2: 0.1})
    assert permissions.visible_image(project, rater, image(project, example).sha256)
    assert not permissions.visible_image(project, rater, image(project, gold).sha256)


def test_nobody_gets_an_image_before_agreeing_to_the_present_consent_text(project):
    add_rows(project, 5)
    (rater,) = team(project, 1)
    configure.change_settings(project, consent="First text")
    onboarding.welcome(project, rater)
    assert dealing.deal(project, rater).wait is WaitReason.CONSENT
    onboarding.welcome(project, rater, onboarding.version("First text"))
    assert dealing.deal(project, rater).images
    assert list(onboarding.consents(project)) == [rater.id]

    configure.change_settings(project, consent="Second text")
    assert dealing.deal(project, rater).wait is WaitReason.CONSENT
    assert onboarding.consents(project) == {}
    with pytest.raises(FivefoldError, match="has just changed"):
        onboarding.welcome(project, rater, onboarding.version("First text"))


def test_a_gold_images_label_cannot_contradict_its_strength(project):
    make(project, ReferenceUse.GOLD, add_rows(project, 1))
    admin = admin_of(project)
    decisions.decide(project, admin, 1, {1: True})
    with pytest.raises(FivefoldError, match="gold image"):
        decisions.decide(project, admin, 1, {1: False})
    with pytest.raises(FivefoldError, match="gold image"):
        decisions.reopen(project, admin, [1], [1])


def test_the_dataset_gives_the_admins_strength_whatever_raters_made_of_gold(project, tmp_path):
    make(project, ReferenceUse.GOLD, add_rows(project, 2))
    rate(project, 1, sunny=[0, 0.1])
    export(project, Format.DATASET, tmp_path / "out.csv")
    dataset = pd.read_csv(tmp_path / "out.csv")
    assert dataset[["sunny", "sunny_strength"]].to_numpy().tolist() == [[1, 0.8]] * 2
    assert dataset["sunny_variance"].isna().all()


def test_an_image_that_becomes_gold_in_the_hand_of_one_who_rated_it_is_not_asked_again(project):
    people = team(project, 5)
    image_id = rate(project, raters=people, sunny=[1] * 5)
    configure.reopen_for(project, configure.add_attribute(project, "rainy").id)
    assert [card.attribute_ids for card in dealing.deal(project, people[0]).images] == [[3]]
    strengths = everything(project, 1)
    gold_and_examples.set_reference(
        project, admin_of(project), image_id, ReferenceUse.GOLD, strengths
    )
    assert dealing.deal(project, people[0]).images == []
