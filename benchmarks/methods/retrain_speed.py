"""How long a retrain takes, and how long choosing from a large pool takes.

    python -m benchmarks.methods.retrain_speed FOLDER --project FOLDER

FOLDER holds `images/` and `labels.csv`. The project is made on the first run, and kept.
"""

import argparse
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from annotator.base.progress import no_progress
from annotator.features.inventory import Inventory
from annotator.project import Project
from annotator.project.trained_models import WEIGHTS_FILE, latest_model
from annotator.training.evaluation import predict_pool
from learning.models.embedding import WIDTH, unit
from learning.models.model import Model
from learning.models.targets import Targets
from learning.selectors.contract import Pool
from learning.selectors.registry import SELECTORS

RANKED = 150  # a round, and two more for raters who are ahead


def fivefold(project: Path, command: str, *arguments: object) -> float:
    started = time.perf_counter()
    line = [sys.executable, "-m", "annotator", command, "--project", project, *arguments]
    subprocess.run(line, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def prepare(folder: Path, project: Path, labels: int) -> None:
    """Make a project with so many labels outside the hold-out, and every image's features."""
    table = pd.read_csv(folder / "labels.csv").drop(columns="group", errors="ignore")
    fivefold(project, "init", "--attributes", ",".join(table.columns[1:]))
    fivefold(project, "add-images", folder / "images")
    share_held_out = min(0.15, 200 / len(table))
    sample = table.sample(round(1.03 * labels / (1 - share_held_out)), random_state=0)
    sample.to_csv(project / "labels.csv", index=False)
    fivefold(project, "add-labels", project / "labels.csv")
    print(f"The first retrain, with all features: {fivefold(project, 'retrain'):.0f} s")


def seconds_to_predict(folder: Path) -> float:
    """The seconds to predict one cached image, as a retrain does for the whole pool."""
    with Project.open(folder) as project, project.read() as session:
        inventory = Inventory(project)
        cache = inventory.cache(inventory.feature_set())
        model = Model.load(project.models_folder / latest_model(session).folder / WEIGHTS_FILE)
    hashes, started = dict(enumerate(cache.keys())), time.perf_counter()
    predict_pool(model, cache, hashes, no_progress)
    return (time.perf_counter() - started) / len(hashes)


def large_pool(images: int, labels: int, attributes: int = 5) -> Pool:
    """Random vectors in clusters, with as many dimensions as the embedding has."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((200, WIDTH), np.float32)
    vectors = unit(rng.choice(centres, images) + rng.standard_normal((images, WIDTH), np.float32))
    chances = 1 / (1 + np.exp(2 - 40 * vectors[:, :attributes]))
    strengths = np.float32(rng.random((labels, attributes)) < chances[:labels])
    rated, free = np.split(np.arange(images), [labels])
    return Pool(vectors, chances, free, rated, rated, Targets(strengths, np.ones_like(strengths)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--project", type=Path, required=True)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--pool", type=int, default=100_000)
    options = parser.parse_args()

    if not options.project.exists():
        prepare(options.folder, options.project, options.labels)
    for _ in range(2):
        print(
            f"`fivefold retrain`, from start to exit: {fivefold(options.project, 'retrain'):.1f} s"
        )

    print(f"Predicting: {1000 * seconds_to_predict(options.project):.2f} ms an image")

    tracemalloc.start()
    pool = large_pool(options.pool, options.labels)
    for name, selector in SELECTORS.items():
        tracemalloc.reset_peak()
        started = time.perf_counter()
        selector.select(pool, RANKED, np.random.default_rng(0))
        seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
        print(f"{name} from {options.pool:,}: {seconds:.1f} s, {peak / 1e6:.0f} MB with the pool")


if __name__ == "__main__":
    main()
