"""The pytest plugin behind `make test-quick`. It adds the option `--quick` and the marker `slow`.

A test is quick if it is under one of `QUICK_PATHS`, is not marked `slow`, and does not use the
fixture `postgresql`. One that is for both databases runs on SQLite alone.

A quick test fails as soon as it starts a browser or a server, or connects to anything. Pretrained
weights are hidden from it and from its child processes, so loading any fails too.
"""

import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
QUICK_PATHS = [
    "annotator/base",
    "annotator/crowd",
    "annotator/exports",
    "annotator/images",
    "annotator/intake",
    "annotator/overview",
    "annotator/project",
    "annotator/quality",
    "db",
    "learning/finishing",
    "learning/insights",
    "learning/selectors",
    "learning/test_metrics.py",
]

# Words in the commands that start PostgreSQL, nginx, Playwright's browsers and Fivefold's server.
_SERVER_WORDS = {"initdb", "nginx", "run-driver", "serve"}
_ADVICE = (
    "A quick test may use no browser, server or pretrained weights. Mark one that must `slow`."
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the quick tests.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --quick")
    if config.option.quick:
        if moved := [path for path in QUICK_PATHS if not (TESTS / path).exists()]:
            raise pytest.UsageError(f"{__file__} names tests that are not there: {moved}")
        empty_cache = tempfile.TemporaryDirectory()
        config.add_cleanup(empty_cache.cleanup)
        os.environ.update(HF_HUB_CACHE=empty_cache.name, HF_HUB_OFFLINE="1")
        sys.addaudithook(_refuse_servers)


def pytest_ignore_collect(collection_path, config):
    """Other files are not even imported, which would take a good part of the minute."""
    if not config.option.quick:
        return None
    quick = [TESTS / path for path in QUICK_PATHS]
    inside = any(map(collection_path.is_relative_to, quick))
    above = any(path.is_relative_to(collection_path) for path in quick)
    return None if inside or above else True  # False would overrule pytest's own reasons


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]
        gc.freeze()  # or each full collection of garbage would scan all that has been imported


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    if config.option.quick and exitstatus == pytest.ExitCode.TESTS_FAILED:
        terminalreporter.write_line(_ADVICE)


def _is_slow(item):
    return item.get_closest_marker("slow") or "postgresql" in item.fixturenames


def _refuse_servers(event, arguments):
    """An audit hook. `pytest.fail` raises what no `except Exception` swallows."""
    if event == "socket.connect":
        pytest.fail(f"It connects to {arguments[1]}. {_ADVICE}")
    if event == "import" and arguments[0] == "ray":
        pytest.fail(f"It imports Ray. {_ADVICE}")
    if event == "subprocess.Popen":
        words = {Path(os.fsdecode(word)).name for word in arguments[1]}
        if found := words & _SERVER_WORDS:
            pytest.fail(f"It runs {found.pop()}. {_ADVICE}")
