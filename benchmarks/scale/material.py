"""Any number of distinct synthetic images, with simulated ratings that a model can learn."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image as Picture

from annotator.base import clock
from annotator.project.attributes import DEFAULT_ATTRIBUTES

SIZE = (160, 120)
CAMERAS = 200
GROUP_PATTERN = r"^(camera-\d+)/"
TEAM = 40
NOISE = 0.2  # of a simulated rater, which leaves about one image in eight in dispute
RATINGS_PER_IMAGE = 5


def write_images(folder: Path, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Blurred patches of colour. Returns each attribute's true strength, by `file`."""
    truth = rng.beta(0.4, 0.7, (count, len(DEFAULT_ATTRIBUTES)))
    looks = rng.normal(0, 35, (len(DEFAULT_ATTRIBUTES), 6, 8, 3))
    files = [f"camera-{number % CAMERAS}/{number:07}.jpg" for number in range(count)]
    for file, strengths in zip(files, truth, strict=True):
        patches = 128 + np.tensordot(strengths - 0.4, looks, 1) + rng.normal(0, 20, (6, 8, 3))
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        Picture.fromarray(patches.clip(0, 255).astype(np.uint8)).resize(SIZE).save(folder / file)
    return pd.DataFrame(truth, pd.Index(files, name="file"), DEFAULT_ATTRIBUTES)


def write_ratings(path: Path, truth: pd.DataFrame, rated: int, rng: np.random.Generator) -> None:
    """Ratings of the first `rated` images. Some have seven, as after a dispute."""
    extra = min(rated, (len(truth) - rated) * RATINGS_PER_IMAGE // 2, len(truth) // 4)
    counts = np.where(np.arange(rated) < extra, RATINGS_PER_IMAGE + 2, RATINGS_PER_IMAGE)
    ratings = truth.iloc[np.repeat(np.arange(rated), counts)]
    ratings = (ratings + rng.normal(0, NOISE, ratings.shape)).clip(0, 1).round(2)
    turns = np.arange(len(ratings))
    ratings.insert(0, "rater", [f"Simulated rater {turn % TEAM + 1}" for turn in turns])
    ratings["time"] = pd.date_range(clock.now() - timedelta(days=30), clock.now(), len(ratings))
    ratings["time"] = ratings["time"].dt.strftime("%Y-%m-%dT%H:%M:%S+00:00")
    ratings["seconds"] = rng.uniform(2, 8, len(ratings)).round(1)
    ratings.to_csv(path)
