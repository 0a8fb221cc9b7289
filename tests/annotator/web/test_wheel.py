"""The wheel works where there is no checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser import all_saved, go_to, rate, start
from tests.support.pictures import write_pictures
from tests.support.server import Server

CHECKOUT = Path(__file__).parents[3]
SOURCES = ["annotator", "db", "learning"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def scripts(tmp_path):
    """The commands of a new environment with the wheel in it, and our dependencies on its path."""
    source, home = tmp_path / "source", tmp_path / "environment"
    for name in SOURCES:
        shutil.copytree(
            CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "requirements.txt", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, cwd=source)

    venv.create(home, symlinks=sys.platform != "win32")
    paths = {key: Path(path) for key, path in sysconfig.get_paths("venv", {"base": home}).items()}
    python = shutil.which("python", path=paths["scripts"])
    (wheel,) = tmp_path.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel, cwd=tmp_path)
    # A folder that is named this way is searched, but its own links to a checkout are not followed.
    (paths["purelib"] / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    for file in (path for name in SOURCES for path in (source / name).rglob("*.*")):
        assert (paths["purelib"] / file.relative_to(source)).exists(), "it is not in the wheel"
    shutil.rmtree(source)
    found = run(python, "-c", "import annotator; print(annotator.__file__)", cwd=tmp_path)
    assert Path(found.strip()).is_relative_to(home)
    return paths["scripts"]


def test_the_installed_wheel_runs_the_loop_and_the_web_app(scripts, visit, tmp_path):
    fivefold = shutil.which("fivefold", path=scripts)
    write_pictures(tmp_path / "photos", 12)
    options = ("--attributes", "sunny,foggy", "--raters", "1", "--backbone", "fast")
    run(fivefold, "init", *options, cwd=tmp_path)
    run(fivefold, "add-images", "photos", cwd=tmp_path)

    with Server(tmp_path / "fivefold-data", (fivefold, "serve", "--port"), cwd=tmp_path) as server:
        admin = visit(server.printed_link())
        go_to(admin, "Rate")
        start(admin)
        for keys in ("91", "19", "82", "28"):
            rate(admin, keys)
        all_saved(admin)
        go_to(admin, "Model")
        admin.get_by_role("button", name="Retrain and choose").click()
        expect(admin.get_by_text(re.compile(r"Trained on \d image"))).to_be_visible(timeout=90_000)

    run(fivefold, "export", "dataset.csv", cwd=tmp_path)
    dataset = pd.read_csv(tmp_path / "dataset.csv")
    assert sorted(dataset.sunny_strength) == [0.1, 0.2, 0.8, 0.9]
    assert (dataset.sunny + dataset.foggy == 1).all()
