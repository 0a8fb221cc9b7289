"""A full disk is named as the cause and costs nothing that was saved. With room, all goes on."""

import re

import pytest

from annotator.base import full_disk
from annotator.intake.images import add_images
from annotator.jobs import ledger
from benchmarks.kills import checks
from benchmarks.kills.sites import IMAGES, WORKER, KillSite
from db.vocabulary import JobKind, JobState
from tests.support.disks import CAUSES, Quota, SmallDisk
from tests.support.pictures import write_pictures
from tests.support.server import eventually

KB = 1024


@pytest.fixture
def quota(template):
    return Quota(int((template.forks / "pid").read_text()))


@pytest.fixture
def disk(quota, tmp_path):
    try:
        made = SmallDisk(tmp_path)
    except PermissionError:
        made = quota
    with made:
        yield made


@pytest.fixture
def site(template, disk, tmp_path):
    with KillSite(template, tmp_path) as copy:
        yield copy


def assert_unharmed(site):
    assert checks.violations(site.folder, site.acknowledged) == []
    assert [command.output for command in site.commands if "Traceback" in command.output] == []


def test_an_answer_waits_in_the_outbox_and_a_retrain_in_the_queue(site, disk):
    site.serve()
    rater, worker = site.rater(), site.worker()
    rater.rate(2)
    rater.answer()
    worker.suspend()  # while the retrain is asked for, which takes room too
    with site.open() as project:
        ledger.request(project, JobKind.RETRAIN)
    disk.fill()
    worker.resume()

    assert rater.post("answers", answers=rater.outbox).json() == {"error": full_disk.MESSAGE}
    assert site.admin().get("/").is_success
    assert "is full. Until you make room" in " ".join(site.run("status").output.split())
    eventually(lambda: re.search("disk is full|Traceback", site.server.output))  # from the worker

    disk.make_room()
    rater.rate(4)
    assert len(rater.acknowledged) == 4
    assert site.job(JobKind.RETRAIN, 2, JobState.DONE, JobState.FAILED).state is JobState.DONE
    assert site.server.child(WORKER) == worker
    assert_unharmed(site)


def test_it_is_named_when_not_even_a_temporary_file_can_be_made(site, quota):
    site.serve()  # which keeps the database open
    with quota:
        quota.fill()
        refused = site.run("add-images", site.template.folder / "photos")
    assert "The disk is full" in refused.output


def importing_images(site):
    write_pictures(site.temporary / "new", 12, seed=1)
    return "add-images", site.temporary / "new", "--prefix", "new"


def importing_ratings(site):
    rows = [f"{n}.jpg,paid {m},0,1" for n in range(1, IMAGES + 1) for m in range(20)]
    (site.temporary / "paid.csv").write_text("\n".join(["file,rater,odd,low", *rows]))
    return "add-ratings", site.temporary / "paid.csv"


def computing_features(site):
    with site.open() as project:
        add_images(project, write_pictures(site.temporary / "new", 8, seed=1), prefix="new")
    return ("features",)


# With the room that lets each get well under way.
COMMANDS = {
    "opening": (lambda site: ("status",), 0),
    "import of images": (importing_images, 60 * KB),
    "import of ratings": (importing_ratings, 120 * KB),
    "features": (computing_features, 80 * KB),
    "retrain": (lambda site: ("retrain",), 240 * KB),
    "export": (
        lambda site: ("export", site.exports / "all.zip", "--format", "huggingface"),
        64 * KB,
    ),
}


@pytest.mark.parametrize("work", COMMANDS)
def test_a_command_names_the_cause_and_works_once_there_is_room(site, disk, work):
    prepare, room = COMMANDS[work]
    arguments = prepare(site)
    disk.fill(leaving=room)
    refused = site.run(*arguments)
    disk.make_room()

    assert refused.status == 1
    assert re.search(CAUSES, " ".join(refused.output.split())), refused.output
    assert list(site.exports.iterdir()) == list(site.folder.glob("models/*"))[1:] == []
    assert_unharmed(site)
    assert site.run(*arguments).status == 0, site.commands[-1].output
    assert checks.leftovers(site.folder, site.temporary, site.exports) == []
    assert_unharmed(site)
