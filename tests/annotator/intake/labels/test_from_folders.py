import pytest

from annotator.base.errors import FivefoldError
from annotator.intake.labels import add_folder_labels
from tests.support.crowd import add_rows, consensus
from tests.support.tables import name

SUNNY, DULL = {1: True, 2: False}, {1: False, 2: False}


def labels(project, image_id):
    return {key: (c.label, c.strength) for key, c in consensus(project, image_id).items()}


@pytest.mark.parametrize(("file", "cause"), [("9.jpg", "no image"), ("2.jpg", "comes twice")])
def test_one_bad_name_stores_no_label(project, file, cause):
    add_rows(project, 2)
    with pytest.raises(FivefoldError, match=cause):
        add_folder_labels(project, [("2.jpg", SUNNY), (file, DULL)])
    assert labels(project, 2) == {}


def test_what_two_names_of_one_image_disagree_on_is_unset_and_reported(project):
    add_rows(project, 2)
    name(project, 1, "copy.jpg")
    pairs = [("1.jpg", SUNNY), ("copy.jpg", DULL), ("2.jpg", SUNNY), ("2.jpg", SUNNY)]
    report = add_folder_labels(project, iter(pairs))
    assert (report.summary, add_folder_labels(project, pairs).added) == ("Added 3 labels.", 0)
    assert '"1.jpg", "copy.jpg" on sunny' in report.notes[0]
    assert labels(project, 1) == {"foggy": (False, None)}
    assert labels(project, 2) == {"sunny": (True, None), "foggy": (False, None)}
