"""Imports Fivefold, Streamlit and torch once, and then runs each launcher's module in a fork.

`python -m benchmarks.kills.fork_server FOLDER` runs until its standard input closes. The folder
has its socket, its `pid`, a stand-in for `python`, and each fork's id under that of its launcher.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from annotator.crowd.desk import answer_changes

SLOW_TO_IMPORT = (
    "annotator.cli",
    "annotator.exports.formats.huggingface.image_folder",
    "annotator.training.predictor",
    "annotator.training.retrain",
    "annotator.web.server",
    "learning.features.backbones.cnn",
    "learning.features.backbones.networks",
    "streamlit.web.bootstrap",
    "torch._dynamo",
    "uvicorn",
)


def main(folder: Path) -> None:
    for module in SLOW_TO_IMPORT:
        importlib.import_module(module)
    # A simulated rater gives one answer again and again, for as long as a trial lasts.
    answer_changes.MAX_CHANGES = sys.maxsize
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen()
        (folder / "pid").write_text(str(os.getpid()))
        print("Ready", flush=True)
        while listener in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as launcher:
                if os.fork() == 0:
                    _serve(launcher, folder)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _serve(launcher: socket.socket, folder: Path) -> NoReturn:
    status = 1
    try:
        _take_the_place_of(launcher, folder)
        sys.modules.pop(sys.argv[0], None)
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as stop:
        status = int(stop.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            launcher.send(str(status).encode())
        os._exit(status)


def _take_the_place_of(launcher: socket.socket, folder: Path) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    message, streams, *_ = socket.recv_fds(launcher, 2**17, 3)
    order, lifeline = json.loads(message), os.dup(0)  # which closes when the harness ends
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    sys.argv, sys.executable, tempfile.tempdir = order["argv"], str(folder / "python"), None
    (folder / str(order["launcher"])).symlink_to(str(os.getpid()))

    def end_with_the_launcher_or_the_harness() -> None:
        select.select([launcher, lifeline], [], [])
        os._exit(1)

    threading.Thread(target=end_with_the_launcher_or_the_harness, daemon=True).start()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
