"""Three values of one parameter for each classifier, on a seed that no table reports.

    python -m benchmarks.methods.papers.tuning FOLDER... --cache FOLDER

Each class has its best value as its own. Subclasses, such as the semi-supervised SVMs, inherit it.
"""

import pandas as pd

from benchmarks.methods import sets
from benchmarks.methods.papers import tables
from benchmarks.methods.papers.experiment import CLASSIFIERS, Experiment

RATES = ("peak_rate", [3e-3, 1e-2, 3e-2])
CNN_RNN = {
    "attention and ConvLSTM": RATES,
    "ConvLSTM without attention": RATES,
    "LSTM with spatial attention": RATES,
    "GRU with spatial attention": RATES,
    "CNN-LSTM": RATES,
    "plain CNN": RATES,
    "ML-KNN": ("k", [5, 10, 20]),
}
ADDL = {
    "dpl": ("offset", [1.0, 3.0, 10.0]),
    "RBF-SVM": ("penalty", [1.0, 3.0, 10.0]),
    "SRC": ("sparsity", [0.01, 0.03, 0.1]),
}
# With the backbone and the number of labels of the table in which they stand.
SEARCHES = [("default", 400, CNN_RNN), ("sky", 200, ADDL), ("default", 200, ADDL)]


def main() -> None:
    parser = sets.parser(__doc__)
    parser.set_defaults(seeds=[10])
    options, points = parser.parse_args(), []
    for backbone, labels, search in SEARCHES:
        for folder in options.folders:
            images = sets.ImageSet(folder, options.cache, backbone)
            for seed in options.seeds:
                experiment = Experiment(images, seed, labels)
                for name, (parameter, values) in search.items():
                    for value in values:
                        variant = type("Variant", (CLASSIFIERS[name],), {parameter: value})
                        points.append(experiment.at_random(f"{name}, {parameter} {value}", variant))
    print(tables.averages(pd.DataFrame(points), {"macro_f1": "Macro-F1"}))


if __name__ == "__main__":
    main()
