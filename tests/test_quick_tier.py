"""`--quick` keeps browsers, servers and pretrained weights out of its tests."""

import os
import subprocess
import sys

import pytest

from tests.support import quick_tier

# The programs are empty files and the listener is the test's own, so nothing real can be reached.
SAMPLE_TESTS = """
import socket, subprocess, sys
import pytest

@pytest.fixture
def postgresql():
    pass

def test_plain():
    subprocess.run([sys.executable, "-c", ""], check=True)

@pytest.mark.slow
def test_marked():
    pass

def test_on_postgresql(postgresql):
    pass

@pytest.mark.parametrize("command", ["initdb", "nginx", "node run-driver", "fivefold serve"])
def test_program(tmp_path, command):
    program, *words = command.split()
    (tmp_path / program).touch()
    subprocess.run([tmp_path / program, *words])

def test_connection():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        try:
            socket.create_connection(listener.getsockname()).close()
        except Exception:
            pass

def test_ray():
    import ray

def test_weights():
    from huggingface_hub import constants, try_to_load_from_cache

    assert constants.HF_HUB_OFFLINE
    assert try_to_load_from_cache("made/up", "weights", revision="1"), "Hidden."
"""


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """What a quick run of the sample tests prints, on a machine that has weights in its cache."""
    folder = tmp_path_factory.mktemp("quick")
    (folder / "test_sample.py").write_text(SAMPLE_TESTS)
    (snapshot := folder / "cache" / "models--made--up" / "snapshots" / "1").mkdir(parents=True)
    (snapshot / "weights").touch()
    variables = {
        "PYTHONPATH": str(quick_tier.TESTS.parent),
        "HF_HUB_CACHE": str(folder / "cache"),
        "COLUMNS": "300",
    }
    options = ["-p", quick_tier.__name__, "--quick", "-rA", "--tb=no", "--basetemp", folder / "tmp"]
    command = [sys.executable, "-m", "pytest", *options, "test_sample.py"]
    env = os.environ | variables
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def test_slow_tests_and_those_on_postgresql_are_left_out(output):
    assert "PASSED test_sample.py::test_plain" in output
    assert " 1 passed, 2 deselected" in output


@pytest.mark.parametrize(
    "failure",
    [
        "test_program[initdb] - Failed: It runs initdb.",
        "test_program[nginx] - Failed: It runs nginx.",
        "test_program[node run-driver] - Failed: It runs run-driver.",
        "test_program[fivefold serve] - Failed: It runs serve.",
        "test_connection - Failed: It connects to ('127.0.0.1'",
        "test_ray - Failed: It imports Ray.",
        "test_weights - AssertionError: Hidden.",
    ],
)
def test_a_quick_test_that_reaches_for_a_browser_a_server_or_weights_fails(output, failure):
    assert f"FAILED test_sample.py::{failure}" in output
