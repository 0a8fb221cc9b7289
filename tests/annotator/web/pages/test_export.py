import hashlib
import json
import zipfile

import httpx
import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import go_to, press
from tests.support.crowd import image, rate

AGREED = [0.3, 0.4, 0.7, 0.7, 0.4]


def download(page, name, link):
    """By one of the two links of the file `name`."""
    with page.expect_download() as started:
        page.locator(f'a[href^="/exports/{name}"]', has_text=link).click()
    return started.value.path()


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_an_admin_downloads_each_export_with_the_manifest_of_that_very_download(
    project, server, visit
):
    rate(project, 1, sunny=AGREED)
    page = visit(server.link("admin", admin=True))
    go_to(page, "Export")
    expect(page.get_by_text("No model has been trained yet.")).to_be_visible()
    table = download(page, "dataset.csv", "Download")
    rate(project, 2, sunny=AGREED)
    with httpx.Client(base_url=server.url, timeout=60) as other:
        other.get(server.link("another admin", admin=True))
        assert "Download dataset.csv first" in other.get("/exports/dataset.csv.manifest.json").text
        assert other.get("/exports/huggingface.zip").status_code == 409
        assert other.get("/exports/dataset.csv?people_only=1").text.count("crowd,train") == 2
        assert other.get("/exports/dataset.csv.manifest.json").json()["people_only"] is True
    manifest = json.loads(download(page, "dataset.csv", "Manifest").read_bytes())
    assert manifest["sha256"] == checksum(table)
    assert manifest["counts"]["rows"] == len(pd.read_csv(table)) == 1

    page.get_by_role("textbox", name="Licence").fill("CC0-1.0")
    press(page, "Pack the zip")
    packed = download(page, "huggingface.zip", "Download")
    manifest = json.loads(download(page, "huggingface.zip", "Manifest").read_bytes())
    assert (manifest["sha256"], manifest["counts"]["rows"]) == (checksum(packed), 2)
    with zipfile.ZipFile(packed) as archive:
        assert b"license: cc0-1.0" in archive.read("README.md")
    with httpx.Client(base_url=server.url, timeout=60) as rater:
        rater.get(server.link("rater"))
        for name in ("huggingface.zip", "huggingface.zip.manifest.json"):
            assert rater.get(f"/exports/{name}").status_code == 403

    lost = image(project, 2)
    project.original_path(lost.sha256, lost.suffix).unlink()
    press(page, "Pack the zip")
    expect(page.get_by_role("alert")).to_contain_text("These originals cannot be read")
    expect(page.get_by_role("link", name="Download huggingface.zip")).to_be_hidden()
