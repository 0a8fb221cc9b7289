import pytest

from annotator.base.errors import FivefoldError
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from annotator.intake.tables import read_attributes
from tests.support.crowd import consensus
from tests.support.tables import given, write_text

LONG = "file,rater,attribute,strength"


@pytest.fixture
def table(tmp_path):
    return lambda *lines: write_text(tmp_path / "table.csv", "\n".join(lines))


def test_long_and_wide_are_the_same_ratings(project, table):
    add_ratings(project, table(LONG, "1.jpg,a,sunny,0.2", "1.jpg,b,sunny,1", "1.jpg,a,foggy,0"))
    again = add_ratings(project, table("file,rater,sunny,foggy", "1.jpg,a,0.2,0", "1.jpg,b,1,"))
    assert (again.added, again.unchanged) == (0, 2)


@pytest.mark.parametrize(
    ("lines", "sunny", "foggy"),
    [
        (["file,attribute,label", "1.jpg,sunny,yes", "1.jpg,foggy,0"], (1, None), (0, None)),
        (["file,attribute,strength", "1.jpg,sunny,0.5", "1.jpg,foggy,0"], (1, 0.5), (0, 0)),
        (["file,attribute,label,strength", "1,sunny,1,0.4", "1,foggy,,0.1"], (1, 0.4), (0, 0.1)),
    ],
)
def test_labels_can_be_long(project, table, lines, sunny, foggy):
    assert add_labels(project, table(*lines)).added == 2
    stored = {name: (c.label, c.strength) for name, c in consensus(project, 1).items()}
    assert stored == {"sunny": sunny, "foggy": foggy}


def test_rows_about_something_else_are_passed_over_and_named(project, table):
    report = add_ratings(project, table(LONG, "1,a,sunny,0", "1,a,fogy,1", "9,a,fogy,high"))
    assert given(project) == {(1, "a"): {"sunny": 0}}
    assert report.notes == [
        'Passed over, as no attribute has that name: "fogy" (2 rows, from row 3).'
    ]


def test_a_heading_that_stands_in_for_another_is_reported(project, table):
    report = add_ratings(project, table("Image,annotator,sunny", "1.jpg,a,1"))
    assert report.notes == ['Read "Image" as "file", "annotator" as "rater".']


def test_a_long_table_that_cannot_be_trusted_is_refused(table, refusal):
    for lines, cause in [
        ([LONG, "1,a,sunny,1", "1,a,Sunny,0"], 'row 3: "1.jpg" has other values in row 2'),
        ([LONG, "1,a,sunny.,1"], 'row 2: "attribute" is "sunny.", which is nearly "sunny"'),
        ([LONG, "1,a,,1"], 'row 2: "attribute" is empty'),
        ([LONG, "1,a,sun,1"], 'It has "sun", and the project has "sunny", "foggy"'),
        ([f"{LONG},foggy", "1,a,sunny,1,0"], 'an "attribute" column, and also "foggy"'),
    ]:
        assert cause in refusal(table(*lines))


def test_a_table_without_a_project_names_its_own_attributes(table):
    export = "file,'=x,'=x_strength,'=x_variance,Wet,other,raters,source,split,group"
    assert read_attributes(table(export)) == ["=x", "Wet"]
    long = table("file,attribute,label", "1,Wet,1", "2,wet,0", "2,dry,1")
    assert read_attributes(long) == ["Wet", "dry"]
    with pytest.raises(FivefoldError, match='row 2: "wet" is 7'):
        read_attributes(table("file,wet", "1.jpg,7"))
