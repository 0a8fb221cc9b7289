"""How much of a set people rate when the model finishes it, and how often the promise fails.

    python -m benchmarks.methods.finishing FOLDER... --cache FOLDER

The set's own labels stand for the crowd's.
"""

import numpy as np
import pandas as pd

from benchmarks.methods import protocol, sets
from learning.finishing.simulation import simulate
from learning.models.targets import THRESHOLD
from learning.selectors.registry import SELECTORS

TRAINED_ON = 400
TEST_SAMPLE = 200
AUDITS_PER_SEED = 40
MAX_ERROR = 0.05


def hold_out(images: sets.ImageSet, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The training pool and the reserve, as a project draws them: whole groups are held out."""
    place = rng.permutation(images.groups.max() + 1)[images.groups]
    is_held = place <= np.sort(place)[TEST_SAMPLE - 1]
    reserve = rng.permutation(np.flatnonzero(is_held))[TEST_SAMPLE:]
    return rng.permutation(np.flatnonzero(~is_held)), reserve


def main() -> None:
    options, audits = sets.parser(__doc__).parse_args(), []
    for folder in options.folders:
        images = sets.ImageSet(folder, options.cache)
        total = len(images.labels)
        for seed in options.seeds:
            rng = np.random.default_rng(seed)
            pool, reserve = hold_out(images, rng)
            learn = protocol.learner(images, seed)
            steps = protocol.rounds(images, pool, learn, SELECTORS["addl"], seed)
            last = next(step for step in steps if len(step.rated) >= TRAINED_ON)
            unrated = np.concatenate([np.setdiff1d(pool, last.rated), reserve])
            labels = last.prediction.probabilities[unrated] >= THRESHOLD
            wrong = (labels != images.labels[unrated]).any(axis=1)
            for _ in range(AUDITS_PER_SEED):
                audit = simulate(last.prediction.confidence[unrated], wrong, total, MAX_ERROR, rng)
                audits.append(
                    {
                        "set": images.name,
                        "rated": audit.rated / total,
                        "sample": audit.sample,
                        "doubt": 1 - last.prediction.confidence[unrated].mean(),
                        "mistakes": wrong.mean(),
                        "wrong": audit.errors_left / total,
                        "failed": audit.errors_left > MAX_ERROR * total,
                    }
                )
    summary = pd.DataFrame(audits).groupby("set", sort=False)
    print(
        summary.agg(
            rated_by_people=("rated", "mean"),
            spread=("rated", "std"),
            most=("rated", "max"),
            audit=("sample", "mean"),
            errors_expected=("doubt", "mean"),
            errors=("mistakes", "mean"),
            wrong_at_the_end=("wrong", "mean"),
            failures=("failed", "sum"),
            audits=("failed", "size"),
        )
        .round(3)
        .to_string()
    )


if __name__ == "__main__":
    main()
