import sys
from pathlib import Path

import httpx
import psutil
import pytest

from annotator.intake.images import add_images
from annotator.jobs import ledger
from annotator.project import Project
from annotator.project.settings import Settings
from db.vocabulary import JobKind
from tests.support.pictures import write_pictures
from tests.support.server import Server, eventually

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_pictures(folder / "pictures", 8)
    with Project.create(folder / "project", ["sunny"], Settings(backbone="fast")) as project:
        add_images(project, [folder / "pictures"])
        with Server(project.folder) as server:
            yield server, project


def listening_on(server):
    connections = server.process.net_connections()
    return [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN]


def test_it_listens_on_this_machine_only(served):
    assert listening_on(served[0]) == ["127.0.0.1"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory maps")
def test_torch_is_loaded_by_the_worker_and_never_by_the_web_process(served):
    server, project = served
    eventually(lambda: (job := ledger.latest(project, JobKind.FEATURES)) and job.ended_at)

    def has_torch(process):
        return any("libtorch" in region.path for region in process.memory_maps())

    (worker,) = server.process.children()
    assert (has_torch(server.process), has_torch(worker)) == (False, True)


def test_a_killed_worker_is_replaced_and_none_outlives_the_server(project):
    with Server(project.folder) as server:
        (first,) = eventually(server.process.children)
        first.kill()
        (second,) = eventually(lambda: set(server.process.children()) - {first})
    eventually(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)


def test_a_later_run_leaves_the_admins_link_alone(project):
    with Server(project.folder) as first:
        secret = first.printed_link().split("/")[-1]
    with Server(project.folder) as second:
        assert "/join/" not in second.output()
        assert httpx.get(f"{second.url}/join/{secret}").status_code == 303


def test_streamlit_run_does_the_same_from_any_folder(tmp_path):
    command = [sys.executable, "-m", "streamlit", "run", ROOT / "streamlit_app.py", "--server.port"]
    with Server(tmp_path / "new", command, cwd=tmp_path) as server:
        assert listening_on(server) == ["127.0.0.1"]
        assert httpx.get(server.printed_link()).status_code == 303
        assert httpx.get(f"{server.url}/exports/dataset.csv").status_code == 401
    packaged = ROOT / "annotator" / "web" / "streamlit.toml"
    assert (ROOT / ".streamlit" / "config.toml").read_text() == packaged.read_text()
