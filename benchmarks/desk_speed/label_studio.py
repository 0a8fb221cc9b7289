"""Label Studio, as `label-studio start` runs it, on loopback and with nothing sent elsewhere."""

import json
import os
import secrets
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import Page

from benchmarks.desk_speed.tool import ATTRIBUTES, RATERS, Site, StoredRating
from tests.support.server import eventually, free_port

OFFLINE = {
    "LABEL_STUDIO_COLLECT_ANALYTICS": "false",
    "LABEL_STUDIO_LATEST_VERSION_CHECK": "false",
    "LABEL_STUDIO_SENTRY_DSN": "",
    "LABEL_STUDIO_FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_FEATURE_FLAGS_OFFLINE": "true",
}
START_SECONDS = 300  # a first start runs every migration

_FIELDS = "".join(
    f'<View><Header value="{name}" size="5"/>'
    f'<Number name="{name}" toName="image" min="0" max="1" step="0.1"/></View>'
    for name in ATTRIBUTES
)
CONFIG = (
    '<View><Image name="image" value="$image"/>'
    f'<View style="display: flex; gap: 1em">{_FIELDS}</View></View>'
)
_ANNOTATIONS = """
    SELECT email, task_id, result
    FROM task_completion JOIN htx_user ON htx_user.id = completed_by_id
    WHERE project_id = ?
"""


class LabelStudio:
    name = "Label Studio"
    script = "label_studio.js"
    submit_key = "ControlOrMeta+Enter"

    def __init__(self, url: str, folder: Path, photos: Sequence[Path]) -> None:
        self._url, self._folder, self._photos = url, folder, photos
        self._cookies = [self._sign_up(rater) for rater in range(RATERS)]
        with self._client(self._cookies[0]) as client:
            self.version: str = client.get("/api/version/").raise_for_status().json()["release"]

    @contextmanager
    def site(self) -> Iterator[Site]:
        settings = {"title": "Speed", "label_config": CONFIG, "maximum_annotations": RATERS}
        with self._client(self._cookies[0]) as client:
            project = client.post("/api/projects/", json=settings).raise_for_status().json()["id"]
            for start in range(0, len(self._photos), 50):  # it takes at most 100 files at once
                files = {p.name: (p.name, p.read_bytes()) for p in self._photos[start : start + 50]}
                client.post(f"/api/projects/{project}/import", files=files).raise_for_status()
        yield Site(partial(self._enter, project), partial(self._stored, project))

    def _client(self, cookies: dict[str, str] | None = None) -> httpx.Client:
        return httpx.Client(base_url=self._url, cookies=cookies, timeout=120, trust_env=False)

    def _sign_up(self, rater: int) -> dict[str, str]:
        """The cookies of a new account. All accounts join the first one's organisation."""
        with self._client() as client:
            client.get("/user/signup/").raise_for_status()
            form = {
                "email": f"{rater}@example.com",
                "password": secrets.token_urlsafe(),
                "csrfmiddlewaretoken": client.cookies["csrftoken"],
            }
            if not client.post("/user/signup/", data=form).is_redirect:
                raise SystemExit("Label Studio refused to make an account.")
            return dict(client.cookies)

    def _enter(self, project: int, page: Page, rater: int) -> None:
        cookies = self._cookies[rater].items()
        page.context.add_cookies([{"name": n, "value": v, "url": self._url} for n, v in cookies])
        page.goto(f"{self._url}/projects/{project}/data")
        page.get_by_role("button", name="Label All Tasks").click()

    def _stored(self, project: int) -> list[StoredRating]:
        with closing(sqlite3.connect(self._folder / "label_studio.sqlite3")) as database:
            rows = database.execute(_ANNOTATIONS, [project]).fetchall()
        ratings = []
        for email, task, result in rows:
            given = {part["from_name"]: part["value"]["number"] for part in json.loads(result)}
            tenths = tuple(round(10 * given[name]) for name in ATTRIBUTES if name in given)
            ratings.append(StoredRating(int(email.partition("@")[0]), task, tenths))
        return ratings


@contextmanager
def label_studio(executable: Path, scratch: Path, photos: Sequence[Path]) -> Iterator[LabelStudio]:
    folder, log, port = scratch / "label-studio", scratch / "label-studio.log", free_port()
    folder.mkdir()
    url = f"http://127.0.0.1:{port}"
    command = [str(executable.absolute()), "start", "--no-browser", "--data-dir", str(folder)]
    command += ["--internal-host", "127.0.0.1", "--port", str(port)]
    # Whatever its data folder, it also writes to the user's own.
    homes = {f"XDG_{kind}_HOME": str(folder) for kind in ("CACHE", "CONFIG", "DATA")}
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            env=os.environ | OFFLINE | homes,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def answers(client: httpx.Client) -> bool:
        if process.poll() is not None:
            raise SystemExit(f"Label Studio did not start:\n{log.read_text()}")
        with suppress(httpx.TransportError):
            return client.get("/health", timeout=30).is_success
        return False

    try:
        with httpx.Client(base_url=url, trust_env=False) as client:
            eventually(partial(answers, client), START_SECONDS)
        yield LabelStudio(url, folder, photos)
    finally:
        process.kill()
        process.wait()
