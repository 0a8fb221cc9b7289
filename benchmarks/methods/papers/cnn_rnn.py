"""The CNN-RNN paper's comparison, with its metrics, on the default backbone's cached maps.

python -m benchmarks.methods.papers.cnn_rnn FOLDER... --cache FOLDER
"""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from benchmarks.methods import sets
from benchmarks.methods.papers import tables
from benchmarks.methods.papers.experiment import Experiment
from learning.default_model.head import CHANNELS
from learning.features.arrays import Features
from learning.papers.cnn_rnn.classifier import PaperCnnRnn

ROWS = [
    "attention and ConvLSTM",
    "random label order",
    "ConvLSTM without attention",
    "LSTM with spatial attention",
    "GRU with spatial attention",
    "CNN-LSTM",
    "plain CNN",
    "ML-KNN",
    "cnn-rnn",
]
METRICS = {"ap": "AP", "ar": "AR", "af1": "AF1", "op": "OP", "or_": "OR", "of1": "OF1"}


class LeadingChannels(sets.ImageSet):
    """A set with only the maps' leading channels: the published head is too wide for a CPU."""

    @cached_property
    def features(self) -> Features:
        whole = super().features
        return replace(whole, maps=whole.maps[:, :CHANNELS])


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("--labels", type=int, default=400)
    parser.add_argument(
        "--paper-periods",
        type=int,
        default=PaperCnnRnn.most_periods,
        help="cuts cnn-rnn-paper short; a period is 25 steps, or an epoch if that is longer",
    )
    options, points = parser.parse_args(), []
    paper = type("Limited", (PaperCnnRnn,), {"most_periods": options.paper_periods})
    for folder in options.folders:
        images, narrow = (kind(folder, options.cache) for kind in (sets.ImageSet, LeadingChannels))
        for seed in options.seeds:
            points += map(Experiment(images, seed, options.labels).at_random, ROWS)
            points.append(
                Experiment(narrow, seed, options.labels).at_random("cnn-rnn-paper", paper)
            )

    table = pd.DataFrame(points)
    print("Macro-F1\n", tables.with_leads(table, over=ROWS[0]), sep="\n")
    print(tables.averages(table, METRICS | {"cell_accuracy": "Cell accuracy"}))
    for name, of_set in table.groupby("set", sort=False):
        print(f"Precision / recall on {name}\n", tables.per_attribute(of_set), sep="\n")


if __name__ == "__main__":
    main()
