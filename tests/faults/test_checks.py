"""The checks that follow a kill notice each thing that they are there for."""

import sqlite3
from contextlib import closing

import pytest

from annotator.crowd.desk import dealing, ratings
from annotator.exports import manifest
from annotator.exports.exporter import Format, export
from annotator.project.databases import DATABASE_FILE
from benchmarks.kills import checks
from db.tables import User
from tests.support.damage import cut_short, flip_a_bit


def sql(statements):
    def run(folder):
        with closing(sqlite3.connect(folder / DATABASE_FILE)) as connection:
            connection.executescript(statements)

    return run


def damaged(pattern, damage):
    return lambda folder: damage(min(folder.glob(pattern)))


HARMS = {
    "stored 0 times": sql("UPDATE strengths SET millionths = 1"),
    "stored 2 times": sql(
        """INSERT INTO ratings (id, image_id, user_id, stage, key, imported)
           SELECT 2, image_id, user_id, stage, '0' || key, 0 FROM ratings;
           INSERT INTO strengths SELECT 2, attribute_id, millionths FROM strengths"""
    ),
    "differs from a recomputation": sql("UPDATE consensus SET label = NOT label"),
    "foreign key of strengths": sql("DELETE FROM ratings"),
    "integrity check fails": damaged(DATABASE_FILE, cut_short),
    "cannot be used": sql("UPDATE alembic_version SET version_num = '9999'"),
    "lacks a file": damaged("display/*/*", cut_short),
    "has other bytes": damaged("originals/*/*", flip_a_bit),
    "model is not whole": damaged("models/*/model.safetensors", flip_a_bit),
}


@pytest.mark.parametrize("complaint", HARMS)
def test_a_harmed_project_does_not_pass(site, complaint):
    with site.open() as project:
        with project.read() as session:
            rater = session.get_one(User, 1)
        image, strengths = dealing.deal(project, rater).images[0].id, {1: 0.2, 2: 0.9}
        ratings.rate(project, rater, image, strengths, key="key")
    acknowledged = [{"key": "key", "image": image, "strengths": strengths}]
    assert checks.violations(site.folder, acknowledged) == []
    HARMS[complaint](site.folder)
    assert complaint in " ".join(checks.violations(site.folder, acknowledged))


def test_a_partial_export_and_a_stray_manifest_do_not_pass(site):
    out = site.exports / "dataset"
    with site.open() as project:
        export(project, Format.HUGGINGFACE, out)
    assert list(checks.check_export(out)) == []
    manifest.path_beside(out).write_text('{"listing_sha256": "of another export"}')
    assert list(checks.check_export(out)) == ["An export stands without its own manifest."]
    min(out.rglob("*.jpg")).unlink()
    assert list(checks.check_export(out)) == ["A partial export stands under its final name."]
