import pytest

from annotator.crowd.admin import configure
from annotator.intake.labels import add_labels
from annotator.intake.ratings import add_ratings
from tests.support.crowd import consensus
from tests.support.tables import given, write_text


@pytest.mark.parametrize(
    ("heading", "kept", "rejected"),
    [
        ("AssignmentStatus", "Approved", "Rejected"),
        ("AssignmentStatus", "Submitted", " rejected"),
        ("ASSIGNMENT:status", "APPROVED", "REJECTED"),
        ("review_status", "", "Rejected"),
        ("Reject", "", "Answered at random"),
        ("rejected", "False", "True"),
        ("_tainted", "false", "true"),
        ("status", "accept", "reject"),
        ("review_result", "accepted", "rejected"),
        ("QA", "pass", "FAIL"),
        ("decision", "Approved", "Not approved"),
        ("Prüfung", "gut", "rejected"),
        ("RejectionTime", "", "Mon Mar 04 10:00:00 PST 2024"),
        ("rejected_at", "NaT", "2024-03-04"),
        ("ASSIGNMENT:rejected", "", "2024-03-04T10:00:00"),
        ("isRejected", "0", "1"),
        ("approved", "TRUE", "FALSE"),
        ("is_accepted", "", "0"),
    ],
)
def test_rejected_work_is_passed_over_and_counted(project, tmp_path, heading, kept, rejected):
    rows = f"rater,{heading},file,sunny\nW1,{kept},1.jpg,0.4\nW2,{rejected},absent.jpg,nonsense"
    report = add_ratings(project, write_text(tmp_path / "batch.csv", rows))
    assert given(project) == {(1, "W1"): {"sunny": 0.4}}
    assert report.notes == [f'Passed over 1 row of rejected work, going by "{heading}".']


def test_a_rejected_label_does_not_contradict_its_replacement(project, tmp_path):
    rows = "file,status,sunny\n1,rejected,1\n1,approved,0"
    add_labels(project, write_text(tmp_path / "labels.csv", rows))
    assert consensus(project, 1)["sunny"].label is False


def test_an_attribute_called_rejected_is_an_attribute(project, tmp_path):
    configure.add_attribute(project, "rejected")
    add_labels(project, write_text(tmp_path / "labels.csv", "file,rejected\n1,1"))
    assert consensus(project, 1)["rejected"].label is True


def test_work_that_was_returned_or_timed_out_is_counted_apart(project, tmp_path):
    statuses = ["AWAITING REVIEW", "REJECTED", "RETURNED", "TIMED-OUT", "SCREENED OUT"]
    rows = [f"W{n},{status},1.jpg,1" for n, status in enumerate(statuses)]
    path = write_text(tmp_path / "study.csv", "\n".join(["rater,Status,file,sunny", *rows]))
    assert add_ratings(project, path).notes == [
        'Passed over 1 row of rejected work, going by "Status".',
        'Passed over 3 rows of withdrawn or unfinished work, going by "Status".',
    ]
    assert list(given(project)) == [(1, "W0")]


def test_a_status_that_is_not_understood_is_named(project, tmp_path):
    rows = "file,status,sunny\n1,ok,1\n2,redo,1\n3,redo,0"
    report = add_labels(project, write_text(tmp_path / "labels.csv", rows))
    assert report.notes[:1] == [
        'Under "status", these do not count as rejected: "redo" (2 rows). '
        'If one should, write "rejected" in its place.'
    ]


def test_columns_that_reject_nothing_are_named_too(project, tmp_path):
    rows = "rater,file,sunny,status,Total rejections,reviewed\nW1,1,1,Approved,3,no"
    assert add_ratings(project, write_text(tmp_path / "batch.csv", rows)).notes == [
        'Passed over, as no attribute has that name: "Total rejections", "reviewed".',
        'No row is marked as rejected under "status".',
    ]
    assert given(project) == {(1, "W1"): {"sunny": 1}}


def test_a_group_or_an_attribute_called_reject_rejects_nothing(project, tmp_path):
    configure.add_attribute(project, "reject")
    rows = "file,attribute,label,group\n1,reject,1,rejected"
    assert add_labels(project, write_text(tmp_path / "labels.csv", rows)).added == 1
