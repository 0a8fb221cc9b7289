import pandas as pd
import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions
from annotator.crowd.desk import dealing, ratings
from annotator.exports.exporter import Format, export
from tests.support.crowd import add_rows, admin_of, by_id, consensus, image, rate, team


def dataset(project):
    export(project, Format.DATASET, project.folder / "out.csv")
    return pd.read_csv(project.folder / "out.csv", index_col="file")


def test_a_new_attribute_is_missing_on_old_images_and_asked_on_new_ones(project):
    rate(project, sunny=[1] * 5)
    rate(project, sunny=[0] * 5)
    (new,), (rater,) = add_rows(project, 1), team(project, 1)
    wet = configure.add_attribute(project, "wet")
    rows = dataset(project)
    assert rows["wet"].isna().tolist() == [True, True]
    assert rows["other"].fillna(-1).tolist() == [0, -1]  # "every label is 0" is no longer known
    assert [(card.id, card.attribute_ids) for card in dealing.deal(project, rater).images] == [
        (new, [1, 2, wet.id])
    ]


def test_old_images_are_reopened_for_the_new_attribute_alone_and_for_their_old_raters(project):
    people = team(project, 5)
    image_id = rate(project, raters=people, sunny=[0.8] * 5)
    wet = configure.add_attribute(project, "wet")
    assert configure.images_without(project, wet.id) == 1
    configure.reopen_for(project, wet.id)
    assert configure.images_without(project, wet.id) == 0
    for rater in people:
        (card,) = dealing.deal(project, rater).images
        assert card.attribute_ids == [wet.id]
        ratings.rate(project, rater, card.id, {wet.id: 0.6})
        assert dealing.deal(project, rater).images == []
    row = dataset(project).loc["1.jpg"]
    assert row[["sunny_strength", "wet", "wet_strength", "raters"]].tolist() == [0.8, 1, 0.6, 5]
    assert image(project, image_id).ratings_given == 10


def test_an_answer_that_waited_while_attributes_changed_is_kept_and_the_rest_is_asked(project):
    (image_id,), (rater,) = add_rows(project, 1), team(project, 1)
    dealing.deal(project, rater)
    wet = configure.add_attribute(project, "wet")
    configure.set_retired(project, 2, True)
    ratings.rate(project, rater, image_id, {1: 0.7, 2: 0.1})
    assert {name: row.strength for name, row in consensus(project, image_id).items()} == {
        "sunny": 0.7
    }
    assert dealing.deal(project, rater).images[0].attribute_ids == [wet.id]


def test_retiring_an_attribute_ends_its_disputes_and_bringing_it_back_loses_nothing(project):
    disputed = rate(project, foggy=[0, 0, 1, 1, 1])
    rate(project, foggy=[0.9] * 5)
    configure.set_retired(project, 2, True)
    rate(project, sunny=[1] * 5)
    assert "foggy" not in dataset(project)
    assert len(dataset(project)) == 3
    configure.set_retired(project, 2, False)
    assert image(project, disputed).state == "disputed"
    assert dataset(project)["foggy_strength"].fillna(-1).to_dict() == {"2.jpg": 0.9, "3.jpg": -1}


def test_the_last_attribute_stays_and_a_retired_name_stays_taken(project):
    configure.set_retired(project, 2, True)
    with pytest.raises(FivefoldError, match="at least one"):
        configure.set_retired(project, 1, True)
    with pytest.raises(FivefoldError, match="named twice"):
        configure.add_attribute(project, "Foggy")


def test_an_attribute_that_came_back_is_asked_again_when_it_falls_short(project):
    image_id = rate(project, foggy=[0.9] * 5)
    for retired in (True, False):
        configure.set_retired(project, 2, retired)
    configure.change_settings(project, raters=6)
    (card,) = dealing.deal(project, team(project, 1)[0]).images
    assert (card.id, card.attribute_ids) == (image_id, [1, 2])


def test_an_attribute_can_have_its_own_prompt_for_the_model(project):
    configure.set_prompts(project, {1: "  bright\nsunshine "})
    with pytest.raises(FivefoldError, match="200 characters at most"):
        configure.set_prompts(project, {1: "", 2: "x" * 201})
    assert [attribute.prompt for attribute in project.attributes()] == ["bright sunshine", ""]


def test_a_label_comes_back_with_its_attribute_on_an_image_that_has_nothing_else(project):
    (image_id,), (foggy,) = add_rows(project, 1), by_id(project, foggy=None)
    decisions.decide(project, admin_of(project), image_id, {foggy: True})
    for retired in (True, False):
        configure.set_retired(project, foggy, retired)
    assert consensus(project, image_id)["foggy"].label is True
