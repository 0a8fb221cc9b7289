import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import numpy as np
import psutil
import pytest

from annotator.base.errors import FivefoldError
from annotator.features.extractor import Extractor
from annotator.features.ray_features import ACTOR_MEMORY, RayExtractor, plan_actors
from annotator.images import linked
from annotator.intake.images import add_images
from annotator.jobs import ledger
from db.vocabulary import JobKind, JobState
from learning.features.cache import FeatureCache
from tests.support.crowd import images
from tests.support.pictures import write_pictures
from tests.support.server import FIVEFOLD, eventually


def reader_of(pipe, processes):
    for process in processes:
        for descriptor in Path(f"/proc/{process.pid}/fd").glob("*"):
            with suppress(FileNotFoundError):
                if descriptor.readlink() == pipe:
                    return process
    return None


def opened_for_writing(pipe):
    with suppress(OSError):  # until a reader waits at the other end
        return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)


def listening_addresses(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for connection in process.net_connections():
                if connection.status == psutil.CONN_LISTEN:
                    yield ip_address(connection.laddr.ip.removeprefix("::ffff:"))


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the actor through /proc.")
def test_a_local_cluster_that_loses_an_actor_resumes_to_the_features_of_one_machine(
    project, tmp_path
):
    write_pictures(tmp_path / "copied", 60)
    originals = write_pictures(tmp_path / "linked", 20, seed=1)
    add_images(project, [tmp_path / "copied"])
    add_images(project, [tmp_path / "linked"], prefix="linked", link=True)
    hashes = [image.sha256 for image in images(project)]
    extractor = Extractor(project)
    frozen = extractor.fill()
    expected = FeatureCache(shutil.move(extractor.cache(frozen).folder, tmp_path / "expected"))

    # A run that stopped after 10 images, in a project that has since lost some files.
    cache = extractor.cache(frozen)
    shutil.copytree(expected.folder, cache.folder, ignore=shutil.ignore_patterns("*.npz"))
    cache.add(hashes[:10], expected.read(hashes[:10]))
    project.display_path(hashes[10]).write_bytes(b"damaged")
    project.display_path(hashes[11]).unlink()  # its original is still there
    originals[0].unlink()
    # An actor that opens this picture waits, in the middle of its chunk, to be killed.
    pipe = project.display_path(hashes[12])
    picture = pipe.rename(tmp_path / "picture")
    os.mkfifo(pipe)

    command = [*FIVEFOLD, "features", "--ray", "local", "--project", project.folder]
    driver = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        writer = eventually(lambda: opened_for_writing(pipe), seconds=300)
        cluster = driver.children(recursive=True)
        actor = eventually(lambda: reader_of(pipe, cluster))
        assert ledger.latest(project, JobKind.FEATURES).state is JobState.RUNNING
        assert {address.is_loopback for address in listening_addresses([driver, *cluster])} == {
            True
        }
        assert not any("dashboard.py" in " ".join(p.cmdline()) for p in cluster if p.is_running())
        picture.replace(pipe)
        assert hashes[12] not in cache.keys()  # noqa: SIM118 (it is no dict)
        actor.send_signal(signal.SIGKILL)
        actor.wait(60)
        with pytest.raises(BrokenPipeError):
            os.write(writer, b"nobody reads this")
        os.close(writer)
        _, said = driver.communicate(timeout=300)
    finally:
        with suppress(psutil.NoSuchProcess):
            driver.kill()

    assert said.splitlines()[-1] == "The files of 2 images cannot be read."
    assert driver.returncode == 1
    assert len(linked.lost_ids(project)) == 1
    assert Extractor(project).feature_set().id == frozen.id
    readable = [sha256 for sha256 in hashes if sha256 not in Extractor(project).missing()]
    assert len(readable) == 78
    assert sum(len(np.load(chunk)["keys"]) for chunk in cache.folder.glob("*.npz")) == 78
    for name, array in vars(cache.read(readable)).items():
        wanted = getattr(expected.read(readable), name)
        assert array.dtype == wanted.dtype
        np.testing.assert_allclose(array, wanted, rtol=2e-3, atol=1e-3)
    assert psutil.wait_procs(cluster, timeout=60)[1] == []


def test_a_file_that_only_a_node_cannot_read_is_not_taken_for_lost(project, tmp_path):
    (original,) = write_pictures(tmp_path / "linked", 1)
    add_images(project, [original], link=True)
    (image,) = images(project)
    with pytest.raises(FivefoldError, match=f"The node far cannot read {original}, though"):
        RayExtractor(project)._confirm_unreadable([image.sha256], "far")


def test_actors_take_the_gpus_or_else_the_cores_that_have_memory():
    roomy, cramped = {"CPU": 4, "memory": 9 * ACTOR_MEMORY}, {"CPU": 64, "memory": 2 * ACTOR_MEMORY}
    assert plan_actors([roomy, cramped, {"memory": ACTOR_MEMORY}])[0] == 6
    assert plan_actors([roomy | {"GPU": 2}], "cpu") == plan_actors([roomy])
    actors, needs = plan_actors([roomy, cramped | {"GPU": 2}])
    assert (actors, needs["num_gpus"]) == (2, 1)
    with pytest.raises(FivefoldError, match="No node of the cluster offers"):
        plan_actors([{"CPU": 4, "memory": ACTOR_MEMORY / 2}])
