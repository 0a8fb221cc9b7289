from annotator.crowd.record import stored_state
from annotator.quality import labels
from db.tables import Event
from db.vocabulary import EventKind
from tests.support import crowd

YES, NO, DISPUTED = [1] * 5, [0] * 5, [0, 0, 1, 1, 1]


def loaded(project):
    with project.read_as_stored() as session:
        return labels.load_labels(session, {1: "sunny", 2: "foggy"})


def test_only_settled_labels_of_usable_images_are_counted(project):
    assert loaded(project).empty
    for sunny, foggy in [(YES, YES), (YES, NO), (YES, DISPUTED), (NO, NO), (YES, YES)]:
        last = crowd.rate(project, sunny=sunny, foggy=foggy)
    with project.write() as session:
        stored_state.record(session, [Event(kind=EventKind.SET_ASIDE, image_id=last)])

    assert labels.counts(loaded(project)).to_numpy().tolist() == [
        ["sunny", 4, 3],
        ["foggy", 3, 1],
    ]
    assert labels.co_occurrence(loaded(project)).to_numpy().tolist() == [
        ["sunny", "sunny", 3, 1],
        ["sunny", "foggy", 1, 0.5],  # the disputed one is unknown, and not a 0
        ["foggy", "sunny", 1, 1],
        ["foggy", "foggy", 1, 1],
    ]
