"""Joining a Ray cluster, or starting one that keeps to this machine."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from unittest.mock import patch

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress, no_progress

LOCAL = "local"
# Ray reads these when it is imported, and hands them to the processes that it starts.
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite the name, this holds on Linux too. With it, Ray listens on loopback, and does not
    # look for this machine's address by opening a socket towards a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would copy the working folder, and so the project, to every node.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Its C++ core would print, as an error, a remark on how Ray Data starts every actor.
    "RAY_BACKEND_LOG_LEVEL": "fatal",
}
# A local cluster's sockets lie some 70 characters below this, and their paths may have 103.
_SHORT_TEMPORARY_FOLDER = "/tmp" if os.name == "posix" else None


@contextmanager
def connected(address: str, progress: Progress = no_progress) -> Iterator[None]:
    """Connect to Ray at HOST:PORT, "auto" or "local". Import nothing of Ray before this."""
    if find_spec("ray") is None:
        raise FivefoldError("--ray needs Ray. In Fivefold's folder, run: pip install -e '.[ray]'")
    progress("Starting a local cluster" if address == LOCAL else "Joining the cluster", 0, 0)
    with patch.dict(os.environ, _ENVIRONMENT), _start() if address == LOCAL else _join(address):
        yield


@contextmanager
def _start() -> Iterator[None]:
    # A token of its own keeps this machine's other users out, and is never written to a file.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, token))
        import ray
        from ray._private.node import Node

        folder = stack.enter_context(TemporaryDirectory(dir=_SHORT_TEMPORARY_FOLDER))
        stack.callback(ray.shutdown, wait_for_processes=True)
        # Without a dashboard or statistics, Ray's API server still asks three clouds' metadata
        # services where it is. It has no switch, and nothing here needs it.
        with patch.object(Node, "start_api_server"):
            ray.init(
                LOCAL,
                resources={"TPU": 0},  # or Ray would ask Google's about any that it found
                log_to_driver=False,
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
        yield


@contextmanager
def _join(address: str) -> Iterator[None]:
    if address != "auto":
        _require_reachable(address)
    import ray
    from ray.exceptions import AuthenticationError

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except AuthenticationError as error:
        raise FivefoldError(f"The Ray cluster refused this machine: {error}") from error
    except ConnectionError as error:
        raise FivefoldError(
            f"The Ray cluster could not be joined: {error}\nThis machine must be one of its nodes. "
            "To make it one, run: ray start --address HOST:PORT"
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def _require_reachable(address: str) -> None:
    """Refuse a malformed address, or one where nothing listens. Ray would try for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise FivefoldError(f'--ray takes HOST:PORT, "auto" or "{LOCAL}", and not "{address}".')
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise FivefoldError(
            f"No Ray cluster answers at {address} ({error}). "
            "Give the address that `ray start --head` printed."
        ) from error
