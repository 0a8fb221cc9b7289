"""Does fine-tuning help, and does the guard know? Frozen against fine-tuned, on random labels.

python -m benchmarks.methods.fine_tuning FOLDER... --cache DIR --backbone fast --seeds 0
"""

import time
from dataclasses import replace

import numpy as np

from benchmarks.methods import sets
from learning import metrics
from learning.features.backbones.cnn import CnnBackbone
from learning.features.backbones.contract import Backbone
from learning.features.backbones.networks import load_trunk
from learning.features.backbones.spec import BackboneSpec
from learning.features.encoder import FIT_SAMPLE_SIZE, Encoder
from learning.features.names import name_vectors, texts_for
from learning.fine_tuning import guard
from learning.fine_tuning.recipes import recipe_for
from learning.fine_tuning.training import fine_tune
from learning.models.model import Model, TrainingData
from learning.models.registry import METHODS


def compare_once(
    images: sets.ImageSet, method: str, labels: int, tests: int | None, seed: int
) -> str:
    choice, (pool, test) = BackboneSpec(images.backbone), images.split(seed)
    rated, test = pool[:labels], np.random.default_rng(seed).permutation(test)[:tests]
    unseen = guard.leave_out(images.groups[rated], seed)
    names = name_vectors(choice, [texts_for(name) for name in images.attributes])

    def learn(backbone: Backbone, fair: np.ndarray | None) -> tuple[TrainingData, float | None]:
        _, raw = images.files(rated).embed(backbone)
        encoder = Encoder.fit(choice, backbone, raw.take(np.arange(len(raw))[:FIT_SAMPLE_SIZE]))
        features, groups = encoder.projection.apply(raw), images.groups[rated]
        data = TrainingData(features, images.targets(rated), None, names, groups, fair)
        found = Model.train(data, METHODS[method], seed).predict(
            images.files(test).embed(encoder)[1]
        )
        score = metrics.score(images.labels[test], found.probabilities).macro_f1
        return replace(data, unseen=unseen), score

    pretrained, seen, started = load_trunk(images.backbone), rated[~unseen], time.perf_counter()
    backbone = fine_tune(
        pretrained, images.files(seen), images.targets(seen), recipe_for(method), seed=seed
    )
    seconds = time.perf_counter() - started
    (frozen, before), (tuned, after) = learn(CnnBackbone(pretrained), None), learn(backbone, unseen)
    verdict = guard.compare(frozen, tuned, seed)
    return (
        f"macro-F1 on {len(test)} images {before:.3f} frozen, {after:.3f} fine-tuned "
        f"({seconds:.0f} s); the guard saw {verdict.frozen_error:.4f} and "
        f"{verdict.tuned_error:.4f} ± {verdict.standard_error:.4f}, and "
        f"{'adopts' if verdict.is_better else 'declines'}"
    )


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("--backbone", default="default")
    parser.add_argument("--method", default="cnn-rnn", choices=METHODS)
    parser.add_argument("--labels", type=int, default=400)
    parser.add_argument("--tests", type=int, help="score on so many images of the kept-out third")
    options = parser.parse_args()
    for folder in options.folders:
        images = sets.ImageSet(folder, options.cache, options.backbone)
        for seed in options.seeds:
            outcome = compare_once(images, options.method, options.labels, options.tests, seed)
            print(f"{images.name}, seed {seed}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
