"""Small pictures that tests can import."""

from pathlib import Path

import numpy as np
from PIL import Image


def picture(number: int, seed: int = 0, size: tuple[int, int] = (96, 64)) -> Image.Image:
    """Soft patches of random colour. No two numbers or seeds give near-duplicates."""
    patches = np.random.default_rng([seed, number]).integers(20, 220, (4, 6, 3), dtype=np.uint8)
    return Image.fromarray(patches).resize(size, Image.Resampling.BICUBIC)


def write_pictures(folder: Path, count: int, seed: int = 0) -> list[Path]:
    """Clearly distinct JPEGs named 1.jpg, 2.jpg, ..."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.jpg" for number in range(1, count + 1)]
    for number, path in enumerate(paths, start=1):
        picture(number, seed).save(path, quality=90)
    return paths


def write_named(folder: Path, *names: str) -> Path:
    """A clearly distinct picture under each name, which may lie in sub-folders."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture(number).save(folder / name)
    return folder
