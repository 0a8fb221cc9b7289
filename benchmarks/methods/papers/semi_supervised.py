"""The two semi-supervised pipelines beside the same SVM without any unrated image.

python -m benchmarks.methods.papers.semi_supervised FOLDER... --cache FOLDER
"""

import pandas as pd

from benchmarks.methods import sets
from benchmarks.methods.papers import tables
from benchmarks.methods.papers.experiment import Experiment

ROWS = ["RBF-SVM", "kmeans-svm", "self-training", "cnn-rnn"]


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("--labels", type=int, default=50)
    options = parser.parse_args()
    for backbone in ("halves", "default"):
        points = []
        for folder in options.folders:
            images = sets.ImageSet(folder, options.cache, backbone)
            for seed in options.seeds:
                points += map(Experiment(images, seed, options.labels).at_random, ROWS)
        table = pd.DataFrame(points)
        print(f"Macro-F1 on the {backbone} features\n", tables.with_leads(table, ROWS[0]), sep="\n")
        print(tables.averages(table, {"all_right": "Images with every label right"}))


if __name__ == "__main__":
    main()
