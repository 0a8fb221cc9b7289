import subprocess
import sys

from annotator.base import scratch

DIES_AT_WORK = """
import os, pathlib, sys
from annotator.base import scratch

with scratch.folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "half").touch()
    os._exit(1)
"""


def test_the_next_folder_clears_a_dead_process_s_and_spares_those_in_use(tmp_path):
    (own := tmp_path / "the user's file").touch()
    with scratch.folder(tmp_path) as in_use:
        subprocess.run([sys.executable, "-c", DIES_AT_WORK, tmp_path])
        (half,) = tmp_path.glob("*/half")
        with scratch.folder(tmp_path):
            assert not half.parent.exists()
            assert in_use.is_dir()
    assert list(tmp_path.iterdir()) == [own]
