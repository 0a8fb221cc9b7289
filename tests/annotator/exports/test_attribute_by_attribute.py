"""Exports of images that were answered attribute by attribute, and importing them again."""

import json

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import update

from annotator.base.errors import FivefoldError
from annotator.crowd.admin import configure, decisions, gallery
from annotator.crowd.finishing.acceptance import accept
from annotator.crowd.finishing.audit_opening import open_audit
from annotator.crowd.transactions import read_labels
from annotator.exports.dataframes import load_dataframe
from annotator.exports.exporter import Format, describe, export
from annotator.intake.images import add_images
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from annotator.intake.tables.attribute_names import read_attributes
from annotator.project import Project
from annotator.project.settings import Settings
from annotator.quality.counts import load_counts
from db.tables import Image
from db.vocabulary import Split
from tests.support import audits, crowd
from tests.support.pictures import write_pictures

IMAGES, ASKED = 260, range(1, 41)
NAMES = ["sunny", "foggy"]
ALONE = Settings(raters=1, hold_out_share=0, project_id="seeded")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Finished by an audit, after a round that asked some images for fog alone."""
    with Project.create(tmp_path_factory.mktemp("mixed") / "project", NAMES, ALONE) as project:
        crowd.add_rows(project, IMAGES)
        (rater,) = crowd.team(project, 1)
        crowd.ask(project, ASKED, "foggy")
        crowd.answer_hand(project, rater)
        audits.add_model(project, sunny=lambda _: 0.001)
        open_audit(project, 0.1)
        crowd.answer_hand(project, rater, lambda *_: 0)
        accept(project)
        crowd.answer_hand(project, rater, lambda *_: 0)
        yield project


def sources(table):
    return table[[f"{name}_source" for name in NAMES]]


def manifest_of(project, out):
    export(project, Format.DATASET, out)
    return json.loads(out.with_name(f"{out.name}.manifest.json").read_bytes())


def test_each_label_names_its_source_and_the_row_its_least_trusted(mixed):
    table = load_dataframe(mixed, Format.DATASET)
    assert list(table.columns[-3:]) == ["group", "sunny_source", "foggy_source"]
    strengths = sum(len(given) for *_, given in crowd.stored(mixed))
    assert sources(table).eq("crowd").sum().sum() == strengths
    by_model = sources(table).eq("model")
    assert by_model.any(axis=1).equals(table.source.eq("model").rename(None))
    both = table[by_model.sunny_source & ~by_model.foggy_source]
    assert len(both) > 0
    assert set(both[["foggy", "other", "raters"]].itertuples(index=False)) == {(1, 0, 1)}
    peoples = load_dataframe(mixed, Format.DATASET, people_only=True)
    assert peoples.file.tolist() == table[~by_model.any(axis=1)].file.tolist()


def test_an_image_that_people_partly_labelled_is_not_passed_off_as_the_models(mixed):
    by_model = sources(load_dataframe(mixed, Format.DATASET)).eq("model").sum(axis=1)
    with read_labels(mixed) as session:
        counts = load_counts(session)
    assert (counts.model_labelled, counts.mixed) == (sum(by_model > 0), sum(by_model == 1))
    assert "wholly or partly model-labelled" in describe(mixed, Format.DATASET).summary
    tiles = gallery.find(mixed, crowd.admin_of(mixed), gallery.Search()).tiles
    assert {(it.by_model, it.by_people) for it in tiles} == {(True, True), (False, True)}


def test_an_import_takes_peoples_labels_and_passes_over_the_models(mixed, tmp_path):
    out, table = tmp_path / "dataset.csv", load_dataframe(mixed, Format.DATASET)
    export(mixed, Format.DATASET, out)
    assert add_labels(mixed, out, dry_run=True).added == 0
    assert read_attributes(out) == NAMES
    by_model = sources(table).eq("model")
    with Project.create(tmp_path / "other", NAMES, ALONE) as other:
        crowd.add_rows(other, IMAGES)
        report = add_labels(other, out)
        assert report.added == (~by_model).sum().sum()
        cells = sum(by_model.sum(axis=1) == 1)
        assert any(f"Passed over {cells} labels of a model's" in note for note in report.notes)
        assert not any("no attribute has that name" in note for note in report.notes)

        table.assign(sunny_source="people").to_csv(out, index=False)
        assert add_labels(other, out, dry_run=True).added == by_model.sunny_source.sum()
        table.assign(source="people").to_csv(out, index=False)
        assert add_labels(other, out, dry_run=True).added == by_model.sum().sum()


def test_an_attribute_with_the_name_of_a_source_column_keeps_it(tmp_path):
    names, out = ["light", "Light source", "light_source_2"], tmp_path / "dataset.csv"
    with Project.create(tmp_path / "project", names, ALONE) as project:
        crowd.rate(project, light=[1])
        decisions.decide(project, crowd.admin_of(project), 1, {1: False, 2: True})
        export(project, Format.DATASET, out)
    (row,) = pd.read_csv(out).to_dict("records")
    assert (row["Light source"], row["light_source_2"]) == (1, 0)
    assert list(row.items())[-3:] == [
        ("light_source_3", "admin"),
        ("Light source_source", "admin"),
        ("light_source_2_source", "crowd"),
    ]
    assert read_attributes(out) == names
    pd.read_csv(out).assign(light_source_3="model").to_csv(out, index=False)
    for kept, added in ((names, 2), (names[:1], 0)):
        with Project.create(tmp_path / f"of {len(kept)}", kept, ALONE) as other:
            crowd.add_rows(other, 1)
            assert add_labels(other, out).added == added


def test_the_queue_says_what_is_asked_and_is_not_taken_for_answers(project, tmp_path):
    configure.change_settings(project, raters=2, hold_out_share=0)
    crowd.add_rows(project, 3)
    crowd.rate(project, 3, sunny=[1])
    crowd.ask(project, [1, 2], "foggy")
    queue = load_dataframe(project, Format.QUEUE).set_index("file")
    assert list(queue.columns) == ["round", "reason", "ratings_needed", *NAMES]
    assert queue.iloc[:, 2:].to_numpy().tolist() == [[1, 1, 1], [2, 0, 1], [2, 0, 1]]
    for add, table in ((add_labels, queue), (add_ratings, queue.assign(rater="rater 1"))):
        table.to_csv(tmp_path / "queue.csv")
        with pytest.raises(FivefoldError, match="its 1 and 0 say which attributes are asked"):
            add(project, tmp_path / "queue.csv")
    table.assign(sunny=np.nan).drop(columns="ratings_needed").to_csv(tmp_path / "queue.csv")
    assert add_ratings(project, tmp_path / "queue.csv").added == 3


def test_the_card_counts_labels_by_attribute_and_tells_how_they_were_gathered(tmp_path):
    settings = Settings(hold_out_share=0, stop_when_decided=True)
    with Project.create(tmp_path / "project", NAMES, settings) as project:
        add_images(project, write_pictures(tmp_path / "pictures", 4))
        team = crowd.team(project, 5)
        for name, image_ids in (("foggy", [1, 2, 3, 4]), ("sunny", [1, 2])):
            crowd.ask(project, image_ids, name)
            visits = [crowd.answer_hand(project, rater) for rater in team]
        assert [len(each) for each in visits] == [2, 2, 2, 0, 0]
        decisions.decide(project, crowd.admin_of(project), 3, {audits.SUNNY: False})
        export(project, Format.HUGGINGFACE, tmp_path / "out")
        assert len(crowd.stored(project)) == 18
        assert describe(project, Format.RATINGS).summary.startswith("12 rows with the ratings of 4")
    card = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    for said in (
        "| Labels of | `crowd` | `admin` |",
        "| sunny | 2 | 1 |\n| foggy | 3 | 0 |",
        "3 raters gave 18 ratings",
        "the 4 rated images came to be chosen: 4 by active learning.",
        "Rated attribute by attribute: 4 images.",
        "needs up to 5 raters",
        "That left 6 labels with fewer than 5.",
    ):
        assert said in card
    rows = pd.read_parquet(tmp_path / "out" / "train" / "metadata.parquet")
    assert sorted(rows.sunny_source) == ["admin", "crowd", "crowd"]
    assert "labels/sunny_source" in (tmp_path / "out" / "croissant.json").read_text("utf-8")
    manifest = json.loads((tmp_path / "out.manifest.json").read_bytes())
    assert manifest["settings"]["stop_when_decided"] is True


def test_the_manifest_claims_a_whole_test_sample_only_once_it_is_rated(project, tmp_path):
    configure.change_settings(project, raters=1, whole_test=True)
    crowd.add_rows(project, 1)
    with project.write() as session:
        session.execute(update(Image).values(split=Split.TEST, drawn=True))
    assert "whole_test" not in manifest_of(project, tmp_path / "before.csv")["settings"]
    crowd.rate(project, 1, sunny=[1])
    assert manifest_of(project, tmp_path / "after.csv")["settings"]["whole_test"] is True
