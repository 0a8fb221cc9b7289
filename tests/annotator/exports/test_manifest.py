import hashlib
import json
from importlib.metadata import version

import pytest

from annotator.crowd.admin import configure, exclusion
from annotator.crowd.people import accounts
from annotator.exports.exporter import Format, export
from tests.support.crowd import add_rows, admin_of, by_id, rate, team


def test_the_manifest_pins_the_export_and_says_what_was_left_out(project, tmp_path):
    raters = team(project, 6)
    rate(project, raters=raters, sunny=[1] * 6)
    add_rows(project, 2)
    exclusion.set_excluded(project, admin_of(project), raters[0].id, True)
    configure.set_retired(project, *by_id(project, foggy=None), True)
    export(project, Format.DATASET, tmp_path / "a.csv")
    manifest = json.loads((tmp_path / "a.csv.manifest.json").read_bytes())
    assert manifest["sha256"] == hashlib.sha256((tmp_path / "a.csv").read_bytes()).hexdigest()
    assert manifest["fivefold_version"] == version("fivefold")
    assert manifest["counts"] == {"rows": 1, "images": 1, "model_labelled": 0}
    assert manifest["exclusions"] == {
        "images": {"unfinished": 2, "disputed": 0, "unusable": 0},
        "raters": [raters[0].pseudonym],
        "attributes": ["foggy"],
    }
    assert (manifest["provenance"]["raters"], manifest["settings"]["raters"]) == (5, 5)


@pytest.mark.parametrize("format", [Format.DATASET, Format.RATINGS, Format.QUEUE])
def test_neither_export_nor_manifest_holds_a_name_secret_address_or_path(project, tmp_path, format):
    private = {
        "address": "https://lab.example",
        "weights": "/home/someone/weights.safetensors",
        "guidelines": "Ask in room 12.",
        "consent": "Write to the ethics board.",
    }
    configure.change_settings(project, **private)
    invitation, settings = accounts.invite(project, "A private name"), project.settings()
    rate(project, raters=[invitation.user, *team(project, 4)], sunny=[1] * 5)
    export(project, format, tmp_path / "out" / "a.csv")
    written = "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir())
    secrets = [settings.project_id, settings.gold_secret, invitation.link[-12:], tmp_path.name]
    assert [s for s in [*private.values(), *secrets, "A private name"] if s in written] == []
