"""The ADDL paper's two experiments: its features, and its classifier with its selection.

python -m benchmarks.methods.papers.addl FOLDER... --cache FOLDER
"""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from benchmarks.methods import sets
from benchmarks.methods.papers import tables
from benchmarks.methods.papers.comparisons import NearestToTheBoundary
from benchmarks.methods.papers.experiment import Experiment
from learning.features.arrays import Features
from learning.papers.addl.dpl_classifier import DplClassifier
from learning.papers.addl.sky.backbone import SKY_WIDTH
from learning.papers.semi_supervised.svm import Svm
from learning.selectors.registry import SELECTORS

ON_THE_SKY_ALONE = ["dpl", "k-NN", "RBF-SVM"]
AT_RANDOM = [*ON_THE_SKY_ALONE, "SRC", "cnn-rnn"]
ACTIVE = {
    "dpl with addl-paper": (DplClassifier, SELECTORS["addl-paper"]),
    "dpl with addl": (DplClassifier, SELECTORS["addl"]),
    "active SVM": (Svm, NearestToTheBoundary()),
}


class SkyAlone(sets.ImageSet):
    @cached_property
    def features(self) -> Features:
        whole = super().features
        return replace(whole, pooled=whole.pooled[:, :SKY_WIDTH])


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("--labels", type=int, default=200, help="a multiple of 50")
    options, points = parser.parse_args(), {"sky": [], "default": [], "alone": []}
    for folder in options.folders:
        for backbone in ("sky", "default"):
            images = sets.ImageSet(folder, options.cache, backbone)
            for seed in options.seeds:
                experiment = Experiment(images, seed, options.labels)
                points[backbone] += map(experiment.at_random, AT_RANDOM)
                points[backbone] += [
                    experiment.actively(name, *how) for name, how in ACTIVE.items()
                ]
        images = SkyAlone(folder, options.cache, "sky")
        for seed in options.seeds:
            points["alone"] += map(
                Experiment(images, seed, options.labels).at_random, ON_THE_SKY_ALONE
            )

    sky, default, alone = map(pd.DataFrame, points.values())
    for name, table in [("sky", sky), ("default", default)]:
        print(f"Macro-F1 on the {name} features\n", tables.with_leads(table, "dpl"), sep="\n")
    for method in ON_THE_SKY_ALONE:
        both = [
            table[table.method == method].assign(method=name)
            for name, table in [("sky and non-sky", sky), ("sky alone", alone)]
        ]
        print(f"{method}\n", tables.with_leads(pd.concat(both), "sky and non-sky"), sep="\n")


if __name__ == "__main__":
    main()
