"""Ablations: what each part of the default recipe is worth, and two that were left out.

    python -m benchmarks.methods.ablations FOLDER... --cache FOLDER

Every row chooses with `addl`, and the head has no say in any.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from benchmarks.methods import protocol, sets
from benchmarks.methods.protocol import KernelAlone, quick_learner
from learning.features.arrays import Features
from learning.models.contract import FitInputs, Inputs, Prediction
from learning.models.embedding import Embedding, unit
from learning.models.name_prior import NamePrior
from learning.models.targets import THRESHOLD, Targets
from learning.selectors.first_round import first_round
from learning.selectors.registry import SELECTORS

PSEUDO_LABELLED, PSEUDO_WEIGHT, SUREST = 600, 0.2, 0.9


class SelfTrained(KernelAlone):
    """Learns again with its own surest labels for unrated images, of each label set alike."""

    @classmethod
    def fit(cls, fit_inputs: FitInputs) -> KernelAlone:
        first = KernelAlone.fit(fit_inputs).predict(fit_inputs.unrated)
        labels = first.probabilities[:PSEUDO_LABELLED] >= THRESHOLD
        label_set = np.unique(labels, axis=0, return_inverse=True)[1]
        confidence = pd.Series(first.confidence[: len(labels)])
        rows = np.flatnonzero(confidence.groupby(label_set).rank(pct=True) > 1 - SUREST)
        rated, unrated, targets = fit_inputs.rated, fit_inputs.unrated, fit_inputs.targets
        pseudo = labels[rows].astype(np.float32)
        return KernelAlone.fit(
            replace(
                fit_inputs,
                rated=Inputs(
                    Features.concatenate([rated.features, unrated.features.take(rows)]),
                    np.concatenate([rated.vectors, unrated.vectors[rows]]),
                    np.concatenate([rated.prior, unrated.prior[rows]]),
                ),
                targets=Targets(
                    np.concatenate([targets.strengths, pseudo]),
                    np.concatenate([targets.weights, np.full_like(pseudo, PSEUDO_WEIGHT)]),
                ),
                groups=np.concatenate([fit_inputs.groups, -1 - rows]),
                unseen=np.concatenate([fit_inputs.unseen, np.zeros(len(rows), bool)]),
            )
        )


def linear_probe(images: sets.ImageSet, pool: np.ndarray) -> protocol.Learner:
    """A balanced logistic regression on the last map's mean and the name prior."""
    features = images.features
    roots = np.sqrt(features.pooled.astype(np.float32))
    reduced = unit(PCA(128, random_state=0).fit(roots[pool]).transform(roots))
    prior = NamePrior.fit(images.names, features.take(pool)).scores(features)
    vectors = unit(np.hstack([reduced, 0.2 * prior]))

    def chances(rated: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if labels.all() or not labels.any():
            return np.full(len(vectors), labels.mean())
        probe = LogisticRegression(C=10, class_weight="balanced").fit(vectors[rated], labels)
        return probe.predict_proba(vectors)[:, 1]

    def learn(rated: np.ndarray, _unrated: np.ndarray) -> tuple[np.ndarray, Prediction]:
        columns = [chances(rated, labels) for labels in images.labels[rated].T]
        return vectors, Prediction.from_probabilities(np.column_stack(columns))

    return learn


def led_by_name_prior(images: sets.ImageSet, pool: np.ndarray, seed: int) -> np.ndarray:
    """The pool, led by the images that the names choose."""
    features = images.features.take(pool)
    vectors = Embedding.fit(features, seed=seed).apply(features)
    prior = NamePrior.fit(images.names, features).scores(features)
    picks = first_round(vectors, prior, protocol.ROUND, np.random.default_rng(seed))
    return np.concatenate([pool[picks], np.delete(pool, picks)])


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("--only", nargs="+", help="the rows to run")
    options, points = parser.parse_args(), []
    for folder in options.folders:
        images = sets.ImageSet(folder, options.cache)
        features, names = images.features, images.names
        for seed in options.seeds:
            pool, _ = images.split(seed)
            last_map_only = replace(features, earlier=features.earlier[:, :0])
            whole = quick_learner(images, pool, seed, features, names)
            runs = {
                "the kernel path": (pool, whole),
                "first round by names": (led_by_name_prior(images, pool, seed), whole),
                "no name prior": (pool, quick_learner(images, pool, seed, features, None)),
                "no earlier maps": (pool, quick_learner(images, pool, seed, last_map_only, names)),
                "self-training": (
                    pool,
                    quick_learner(images, pool, seed, features, names, SelfTrained),
                ),
                "a linear probe": (pool, linear_probe(images, pool)),
            }
            for name in options.only or runs:
                order, learn = runs[name]
                steps = protocol.rounds(images, order, learn, SELECTORS["addl"], seed)
                points += [p | {"recipe": name} for p in protocol.curve(images, steps, seed)]

    table = pd.DataFrame(points)
    print("Macro-F1, mean ± standard deviation over seeds")
    shown = table.query("labels in (50, 100, 200, 400)")
    print(protocol.with_spread(shown, ["set", "recipe"], "labels"))
    print("\nRated images with the rarest attribute")
    early = table.query("labels <= 100 and recipe in ('the kernel path', 'first round by names')")
    print(protocol.with_spread(early, ["set", "recipe"], "labels", "rarest"))


if __name__ == "__main__":
    main()
