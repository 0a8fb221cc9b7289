"""The learning curve of the default recipe with simulated raters, over several seeds.

    python -m benchmarks.learning_curve FOLDER

FOLDER holds `images/` and `labels.csv`.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from annotator.project.settings import Settings
from annotator.simulation.simulate import simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()

    images, labels, points = options.folder / "images", options.folder / "labels.csv", []
    for seed in options.seeds:
        for point in simulate(
            images, labels, Settings(seed=seed), rounds=options.rounds, noise=0.2
        ):
            points.append({"seed": seed} | asdict(point))
            print(points[-1], flush=True)

    summary = (
        pd.DataFrame(points)
        .groupby("images")
        .agg(
            macro_f1=("kept_out_f1", "mean"),
            lowest=("kept_out_f1", "min"),
            highest=("kept_out_f1", "max"),
            discussed=("discussed", "mean"),
            slowest_retrain=("retrain_seconds", "max"),
        )
    )
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
