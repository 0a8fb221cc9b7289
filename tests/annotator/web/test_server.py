import sys
from pathlib import Path

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from annotator.crowd import accounts
from annotator.intake.images import add_images
from annotator.jobs import ledger
from annotator.project import Project
from annotator.settings import Settings
from db.vocabulary import JobKind
from tests.support.crowd import images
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


@pytest.fixture
def join(served, request):
    """A signed-in HTTP client for a new person."""
    server, project = served

    def client_for(admin=False):
        name = f"person {len(accounts.members(project))}"
        invitation = accounts.invite(project, name, admin=admin)
        client = httpx.Client(base_url=server.url, timeout=30)
        request.addfinalizer(client.close)
        client.get(invitation.link)
        client.user = invitation.user
        client.call = lambda path, **body: client.post(
            path, json={"sender": invitation.user.pseudonym} | body
        )
        return client

    return client_for


def open_websocket(server, **options):
    with connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", proxy=None, **options):
        pass


def listening_on(server):
    connections = server.process.net_connections()
    return [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN]


def test_it_listens_on_this_machine_only(served):
    assert listening_on(served[0]) == ["127.0.0.1"]


def test_a_link_becomes_a_cookie_that_scripts_cannot_read(served):
    response = httpx.get(served[0].link("a rater"))
    assert (response.status_code, response.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))


def test_without_a_link_there_is_nothing(served):
    server, project = served
    sha256 = images(project)[0].sha256
    paths = ["/people", "/join/guess", "/exports/dataset.csv", "/_stcore/metrics", "/media/x"]
    for path in [*paths, f"/images/{sha256}", f"/thumbnails/{sha256}", f"/full-size/{sha256}"]:
        assert httpx.get(server.url + path).status_code == 401, path
    assert httpx.post(f"{server.url}/api/desk/hand", json={}).status_code == 401
    assert "Open your personal link" in httpx.get(server.url).text
    with pytest.raises(InvalidStatus):
        open_websocket(server)


def test_a_rater_gets_their_own_images_and_nothing_of_the_admins(served, join):
    rater, admin = join(), join(admin=True)
    own = {image["url"] for image in rater.call("/api/desk/hand").json()["images"]}
    for image in images(served[1]):
        url = f"/images/{image.sha256}"
        assert rater.get(url).status_code == (200 if url in own else 404)
        assert rater.get(f"/full-size/{image.sha256}").is_success == (url in own)
        assert admin.get(url).status_code == 200
    for path in ("/exports/ratings.csv", "/_stcore/metrics"):
        assert (rater.get(path).status_code, admin.get(path).status_code) == (403, 200)
    assert rater.put("/_stcore/upload_file/a/b").status_code == 403
    assert rater.call("/api/disputes/decide", image=1, labels={"1": True}).status_code == 409
    assert set(rater.call("/api/disputes/lists").json()) == {"inbox", "answered"}


def test_an_admin_who_checks_a_raters_link_is_asked_before_losing_their_place(served, join):
    admin, link = join(admin=True), served[0].link("a newcomer")
    assert "Go on as the rater" in admin.get(link).text
    assert admin.get("/exports/queue.csv").status_code == 200
    admin.get(f"{link}?switch=1")
    assert admin.get("/exports/queue.csv").status_code == 403


def test_a_revoked_cookie_stops_at_once(served, join):
    rater = join()
    assert rater.call("/api/desk/hand").status_code == 200
    accounts.revoke(served[1], rater.user.id)
    assert rater.call("/api/desk/hand").status_code == 401


def test_another_site_cannot_use_a_raters_cookie(served, join):
    server, rater = served[0], join()
    elsewhere = "http://127.0.0.1:1"
    body = {"sender": rater.user.pseudonym}
    assert rater.post("/api/desk/hand", json=body, headers={"Origin": elsewhere}).status_code == 403
    assert (
        rater.post("/api/desk/hand", json=body, headers={"Content-Type": "text/plain"}).status_code
        == 415
    )
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in rater.cookies.items())}
    open_websocket(server, additional_headers=cookie, origin=server.url)
    with pytest.raises(InvalidStatus):
        open_websocket(server, additional_headers=cookie, origin=elsewhere)


def test_a_bad_answer_is_refused_without_holding_up_the_next(join):
    rater = join()
    image = rater.call("/api/desk/hand").json()["images"][0]["id"]
    answers = [
        {"key": f"key-{strength:04}", "image": image, "strengths": {"1": strength}}
        for strength in (7, 1)
    ]
    reply = rater.call("/api/desk/answers", answers=answers).json()
    assert [receipt["refusal"] for receipt in reply["receipts"]] == [
        "Strengths run from 0 to 1, so 7.0 is not one.",
        None,
    ]
    assert rater.call("/api/desk/hand").json()["rated"] == 1


def test_malformed_and_oversized_requests_are_refused(join):
    rater = join()
    assert (
        rater.call(
            "/api/desk/answers", answers=[{"key": "long enough", "image": 2**70}]
        ).status_code
        == 422
    )
    assert rater.call("/api/disputes/comment", image=1, comment="x" * 70_000).status_code == 413
    assert rater.call("/api/desk/hand", sender="someone else").status_code == 401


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
