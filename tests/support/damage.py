"""What can happen to a file."""

import os
import random
from pathlib import Path


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def overwrite(path):
    path.write_bytes(random.Random(0).randbytes(path.stat().st_size))


def flip_a_bit(path):
    """Among the numbers, which leaves a file that is well formed."""
    content = bytearray(path.read_bytes())
    content[len(content) * 9 // 10] ^= 0x40
    path.write_bytes(content)


DAMAGES = [cut_short, overwrite, flip_a_bit, Path.unlink]
