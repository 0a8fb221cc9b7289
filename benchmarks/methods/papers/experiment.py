"""One seed on one set: every method gets the same labels and embedding, and the same test."""

import sys
from dataclasses import asdict

import numpy as np

from benchmarks.methods import protocol
from benchmarks.methods.papers.comparisons import COMPARISONS
from benchmarks.methods.sets import ImageSet
from learning import metrics
from learning.models.contract import Classifier
from learning.models.model import Preprocessor
from learning.models.registry import METHODS
from learning.models.targets import THRESHOLD
from learning.selectors.contract import Selector

CLASSIFIERS = METHODS | COMPARISONS


class Experiment:
    """Scores classifiers on one set, with one seed and a fixed number of labels."""

    def __init__(self, images: ImageSet, seed: int, labels: int) -> None:
        self._images, self._seed, self._labels = images, seed, labels
        self._pool, self._kept_out = images.split(seed)
        if len(self._pool) <= labels:
            sys.exit(f"The pool of {images.name} has {len(self._pool)} images: lower --labels.")
        data = images.training_data(self._pool[:labels], self._pool[labels:])
        self._preprocessor = Preprocessor.fit(data, seed)
        self._fit_inputs = self._preprocessor.fit_inputs(data, seed)
        self._test = self._preprocessor.transform(images.features.take(self._kept_out))

    def at_random(self, name: str, method: type[Classifier] | None = None) -> dict:
        """The scores of a classifier that learns from random images."""
        classifier = (method or CLASSIFIERS[name]).fit(self._fit_inputs)
        return self._scores(name, classifier.predict(self._test).probabilities)

    def actively(self, name: str, method: type[Classifier], selector: Selector) -> dict:
        """The scores of a classifier after 50 random images and rounds that `selector` picks."""
        everything = self._preprocessor.transform(self._images.features)

        def learn(rated, unrated):
            fit_inputs = self._preprocessor.fit_inputs(
                self._images.training_data(rated, unrated), self._seed
            )
            return everything.vectors, method.fit(fit_inputs).predict(everything)

        steps = protocol.rounds(self._images, self._pool, learn, selector, self._seed)
        last = next(step for step in steps if len(step.rated) >= self._labels)
        return self._scores(name, last.prediction.probabilities[self._kept_out])

    def _scores(self, name: str, probabilities: np.ndarray) -> dict:
        labels = self._images.labels[self._kept_out]
        point = {"set": self._images.name, "seed": self._seed, "method": name}
        scores = asdict(metrics.score(labels, probabilities))
        print(*point.values(), f"{scores['macro_f1']:.3f}", sep=", ", file=sys.stderr, flush=True)
        all_right = ((probabilities >= THRESHOLD) == labels).all(axis=1).mean()
        return point | scores | {"all_right": all_right, "attributes": self._images.attributes}
